package buildinfo_test

import (
	"bytes"
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"go/version"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
)

const (
	module   = "github.com/cgdoctor/cgdoctor/"
	checkout = "../.."
)

var updateAPI = flag.Bool("update", false, "write the listings in testdata/api again")

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Dir, command.Stderr = checkout, os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// listAPI returns a sorted line for each exported name of a library, from the compiler's own export data.
func listAPI(t *testing.T, library string) []string {
	t.Helper()
	exports := goList(t, "-export", "-f", "{{.Export}}", "./"+library)[0]
	open := func(string) (io.ReadCloser, error) { return os.Open(exports) }
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(module + library)
	if err != nil {
		t.Fatal(err)
	}
	l := listing{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			l.addObject(object)
		}
	}
	slices.Sort(l.lines)
	return l.lines
}

type listing struct {
	pkg   *types.Package
	lines []string
}

func (l *listing) add(words ...string) {
	l.lines = append(l.lines, strings.TrimSpace(strings.Join(words, " ")))
}

func (l *listing) spell(t types.Type) string {
	return strings.ReplaceAll(types.TypeString(t, types.RelativeTo(l.pkg)), module, "")
}

// signature leaves out the parameters' names, which no caller depends on.
func (l *listing) signature(t types.Type) string {
	signature := t.(*types.Signature)
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for variable := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
		}
		return types.NewTuple(variables...)
	}
	parameters, results := unnamed(signature.Params()), unnamed(signature.Results())
	bare := types.NewSignatureType(nil, nil, nil, parameters, results, signature.Variadic())
	return strings.TrimPrefix(l.spell(bare), "func")
}

func (l *listing) addObject(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.add("const", object.Name(), l.spell(object.Type()), "=", object.Val().ExactString())
	case *types.Var:
		l.add("var", object.Name(), l.spell(object.Type()))
	case *types.Func:
		l.add("func", object.Name()+l.signature(object.Type()))
	case *types.TypeName:
		if object.IsAlias() {
			l.add("type", object.Name(), "=", l.spell(types.Unalias(object.Type())))
		} else {
			l.addType(object.Name(), object.Type())
		}
	}
}

func (l *listing) addType(name string, t types.Type) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		l.add("type", name, "struct")
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				l.add("type", name, "field", field.Name(), l.spell(field.Type()), fields.Tag(i))
			}
		}
	} else {
		l.add("type", name, l.spell(t.Underlying()))
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if !method.Obj().Exported() {
			continue
		}
		kind := "method"
		if ofValue.Lookup(l.pkg, method.Obj().Name()) == nil {
			kind = "pointer method"
		}
		l.add("type", name, kind, method.Obj().Name()+l.signature(method.Type()))
	}
}

func TestExportedAPI(t *testing.T) {
	for _, library := range goList(t, "./bpf", "./cgroupfs", "./collector/...", "./systemdunit") {
		library = strings.TrimPrefix(library, module)
		t.Run(library, func(t *testing.T) {
			lines := listAPI(t, library)
			for _, line := range lines {
				if strings.Contains(line, "internal/") {
					t.Errorf("no user can name an internal type: %s", line)
				}
			}
			name := filepath.Join(checkout, "testdata/api", filepath.Base(library)+".txt")
			now := []byte(strings.Join(lines, "\n") + "\n")
			if *updateAPI {
				if err := os.WriteFile(name, now, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			stored, _ := os.ReadFile(name) // a missing listing differs
			if changes := diff.Diff(name, stored, "now", now); changes != nil {
				t.Errorf("if this is meant, run \"go test ./internal/buildinfo -run API -update\":\n%s", changes)
			}
		})
	}
}

// No flag writes this listing again: it is a promise.
func TestReleasedAPIIsKept(t *testing.T) {
	released, err := os.ReadFile(filepath.Join(checkout, "testdata/released/cgroupfs.txt"))
	if err != nil {
		t.Fatal(err)
	}
	now := listAPI(t, "cgroupfs")
	for line := range strings.Lines(string(released)) {
		if !slices.Contains(now, strings.TrimSpace(line)) {
			t.Errorf("cgroupfs has lost %s", line)
		}
	}
}

// A user of the socket must not pay for the scanner, gRPC or eBPF.
func TestTheClientLinksLittle(t *testing.T) {
	allowed := []string{
		module + "collector/client", module + "collector/report", module + "cgroupfs",
		"github.com/moby/sys/mountinfo", "golang.org/x/sys/unix",
	}
	for _, linked := range goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./collector/client") {
		isAllowed := func(pkg string) bool { return linked == pkg || strings.HasPrefix(linked, pkg+"/internal/") }
		if !slices.ContainsFunc(allowed, isAllowed) {
			t.Errorf("the client links %s", linked)
		}
	}
}

// All of cgdoctor ends up resident on every node, and it never talks to the API server.
func TestCgdoctorLinksNoClientOfTheAPIServer(t *testing.T) {
	for _, linked := range goList(t, "-deps", "./cmd/cgdoctor") {
		if strings.HasPrefix(linked, "k8s.io/") && !strings.HasPrefix(linked, "k8s.io/cri-api/") {
			t.Errorf("cgdoctor links %s", linked)
		}
	}
}

// A program that can execute a template keeps every method of every type, which costs the daemon some 3 MiB.
func TestCgdoctorExecutesNoTemplate(t *testing.T) {
	program := filepath.Join(t.TempDir(), "cgdoctor")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", program, module+"cmd/cgdoctor").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	content, err := os.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(content, []byte("internal/daemon.Run")) {
		t.Fatal("the program does not hold its functions' names")
	}
	if bytes.Contains(content, []byte("text/template.(*state).evalField")) {
		t.Error("cgdoctor links the execution of templates")
	}
}

// Whoever imports a library must have the Go that go.mod names.
func TestNoNewerGoThanTheDependenciesNeed(t *testing.T) {
	const format = `{{with .Module}}{{if not .Main}}go{{.GoVersion}}{{end}}{{end}}`
	needed := slices.MaxFunc(goList(t, "-deps", "-f", format, "./cmd/cgdoctor"), version.Compare)
	if asked := goList(t, "-m", "-f", "go{{.GoVersion}}")[0]; version.Compare(asked, needed) > 0 {
		t.Errorf("go.mod asks for %s, and no dependency for more than %s", asked, needed)
	}
}
