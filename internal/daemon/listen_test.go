package daemon

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
)

func TestOnlyALoopbackAddressIsForwarded(t *testing.T) {
	for address, isAccepted := range map[string]bool{
		"127.0.0.1:9859": true, "[::1]:9859": true, "": true,
		":9859": false, "0.0.0.0:9859": false, "[::]:9859": false, "192.0.2.1:9859": false, "localhost:9859": false, "127.0.0.1": false,
	} {
		if err := checkForwardAddress(address); (err == nil) != isAccepted {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestEachListenerServesItsOwnRoutes(t *testing.T) {
	listeners, err := listen(Options{Socket: filepath.Join(t.TempDir(), "s"), MetricsAddress: "127.0.0.1:0", ForwardAddress: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer closeAll(listeners)
	all := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	for route, servedBy := range map[string][]bool{
		"/v1/config": {true, false, false}, "/metrics": {true, true, false}, "/v1/report": {true, false, true},
	} {
		for i, want := range servedBy {
			response := httptest.NewRecorder()
			listeners[i].narrow(all).ServeHTTP(response, httptest.NewRequest(http.MethodGet, route, nil))
			if (response.Code == http.StatusOK) != want {
				t.Errorf("listener %d answers %s with %d", i, route, response.Code)
			}
		}
	}
}
