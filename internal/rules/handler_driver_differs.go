package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/rules/plan"
)

var _ = register(rule{
	Kind: Kind{
		ID: report.HandlerDriverDiffers, Area: node.DriverArea, MessageID: "189262ab0f2c4b4ab65d4b92360b022c",
		Severity: "warning for a GPU handler or one in use, else info",
		Meaning: "Another containerd handler, such as nvidia, has a different cgroup driver from the default one. Pods " +
			"with that RuntimeClass have a driver mismatch. Handlers inherit no options.",
		Fix: "Set SystemdCgroup in that handler's own options table, and restart containerd.",
	},
	order:     30,
	dependsOn: []node.Topic{node.Containers},
	check:     checkHandlerDriverDiffers,
})

// gpuHandler matches the names under which the vendors' toolkits register a handler or its binary.
var gpuHandler = regexp.MustCompile(`(?i)nvidia|gpu|cuda|rocm|\bamd\b|habana`)

func checkHandlerDriverDiffers(n *node.Node) answer {
	r := &n.Runtime
	reply := clearIf(driversKnown(n) && n.Tree.Known)
	onDisk := differingHandlers(n, r.Next.Handlers, r.NextDriver)
	for _, handler := range onDisk {
		f := handlerFinding(n, handler, r.NextDriver)
		f.Plan.Remedies = []node.Remedy{handler.SwitchDriver}
		reply = reply.and(raised(f))
	}
	for _, handler := range differingHandlers(n, r.Handlers, r.Driver) {
		if !slices.ContainsFunc(onDisk, func(h node.Handler) bool { return h.Name == handler.Name }) {
			reply = reply.and(raised(handlerFinding(n, handler, r.Driver)))
		}
	}
	return reply
}

// differingHandlers returns those that agree with neither the default handler nor the kubelet.
func differingHandlers(n *node.Node, handlers []node.Handler, defaultDriver driverSetting) []node.Handler {
	var differing []node.Handler
	for _, handler := range handlers {
		if handler.Extra() && differ(handler.Driver, defaultDriver) && !agree(handler.Driver, n.Kubelet.Driver) {
			differing = append(differing, handler)
		}
	}
	return differing
}

func handlerFinding(n *node.Node, handler node.Handler, defaultDriver driverSetting) Finding {
	r := &n.Runtime
	found := findStrays(n, func(c node.Container) bool { return byOtherHandler(r, c) })
	f := Finding{
		Subject: handler.Name, Severity: warning, Unit: r.Unit.Name,
		Summary: fmt.Sprintf("containerd's handler %s has the %s cgroup driver, so ", handler.Name, handler.Driver),
		Evidence: []Evidence{
			driverEvidence("default", defaultDriver, r.NextDriver),
			evidence("handler", "%-8s  %s: %s", handler.Driver, handler.Name, handler.Driver.Source()),
		},
		Plan: plan.Plan{RestartRuntime: true, RecreatePods: found.count > 0},
	}
	if found.count > 0 || gpuHandler.MatchString(handler.Name) || gpuHandler.MatchString(path.Base(handler.Binary)) {
		f.Summary += "its pods have a driver mismatch"
	} else {
		f.Severity, f.Summary = info, f.Summary+"a pod that uses it would have a driver mismatch"
	}
	found.prove(n, &f)
	return f
}
