package render

import (
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/collector/report"
)

func TestACommandIsNeverWrapped(t *testing.T) {
	const command = "awk '{exit 1}' /proc/meminfo && swapoff -a && systemctl restart kubelet"
	p := page{style: Style{Width: 50}}
	p.stepRows([]report.FixStep{{Text: "turn swap off", Command: command, Where: report.OnNode}})
	if got := p.String(); !strings.HasSuffix(got, "as root:\n      "+command+"\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestAReportOfAnEarlierDaemonKeepsItsFix(t *testing.T) {
	r := alarmAbout("x")
	r.Findings[0].Fix = []string{"restart the kubelet"}
	if got := Report(report.Overview{Report: r}, Style{FixCommand: "cgdoctor fix"}); !strings.Contains(got, "restart the kubelet") {
		t.Errorf("got\n%s", got)
	}
}
