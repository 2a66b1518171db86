package support

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/containerd"
	"github.com/cgdoctor/cgdoctor/internal/facts/kernel"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/ask"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/packages"
)

// This file reads the output of the commands that several collectors run.

// listedPackage matches a line of "dpkg -l", or of "rpm -qa".
var listedPackage = regexp.MustCompile(`(?m)^(?:[ih]i +([^\s:]+)\S* +(?:\d+:)?(\d[\d.]*)|(\S+)-(\d[\d.]*)[^\s-]*-[^\s-]+(?:\s|$))`)

func (b *builder) addPackages(listing string) {
	for line := range strings.Lines(listing) {
		match := listedPackage.FindStringSubmatch(truncate(line, maxHeaderBytes))
		if match == nil {
			continue
		}
		if program := packages.ProgramOf(match[1] + match[3]); program != "" {
			b.versions[program], _ = node.ParseVersion(match[2] + match[4]) // what is no version stays unknown
		}
	}
}

// mountLine matches a line of mount's output, or of /proc/mounts.
var mountLine = regexp.MustCompile(`(?m)^\S+ (?:on (\S+) type (cgroup2?) \((\S+)\)|(\S+) (cgroup2?) (\S+) \d \d)$`)

// addMounts takes the cgroup mounts alone, as neither listing shows what could be wrong with any other.
func (b *builder) addMounts(listing string) {
	var table strings.Builder
	for i, match := range mountLine.FindAllStringSubmatch(listing, 100) {
		if point := match[1] + match[4]; len(match[0]) <= maxPathBytes && within(point, "/sys/fs/cgroup") {
			fmt.Fprintf(&table, "%d 1 0:%[1]d / %s rw - %s cgroup %s\n", i+2, point, match[2]+match[5], match[3]+match[6])
		}
	}
	if table.Len() > 0 {
		b.write("/proc/1/mountinfo", "%s", &table)
	}
}

// memoryTotal matches a line of top, of "free -m" or of /proc/meminfo.
var memoryTotal = regexp.MustCompile(`(?m)^(?:([KMG])iB )?(Mem|Swap)(Total)? ?: *([\d.]+)`)

// addTotals stands in for /proc/swaps, which would name the devices.
func (b *builder) addTotals(listing string) {
	kibibytes := map[string]uint64{}
	for _, match := range memoryTotal.FindAllStringSubmatch(listing, 8) {
		amount, _ := strconv.ParseFloat(match[4], 64)
		unit := map[string]float64{"Total": 1, "K": 1, "M": 1 << 10, "": 1 << 10, "G": 1 << 20}[match[1]+match[3]]
		kibibytes[match[2]] = uint64(amount * unit)
	}
	swap, known := kibibytes["Swap"]
	if !known {
		return
	}
	b.write("/proc/meminfo", "MemTotal: %d kB\nSwapTotal: %d kB\n", kibibytes["Mem"], swap)
	if swap == 0 {
		b.write("/proc/swaps", "Filename\n")
	} else {
		b.write("/proc/swaps", "Filename\n(unnamed) file %d 0 0\n", swap)
	}
}

// kubeletSysctl matches the lines of "sysctl --all" that protectKernelDefaults is about.
var kubeletSysctl = regexp.MustCompile(
	`(?m)^(vm\.(?:overcommit_memory|panic_on_oom)|kernel\.(?:panic|panic_on_oops|keys\.root_max(?:keys|bytes))) = (-?\d{1,20})$`)

func (b *builder) addSysctls(listing string) {
	for _, match := range kubeletSysctl.FindAllStringSubmatch(listing, 100) {
		b.write(kernel.SysctlPath(match[1]), "%s\n", match[2])
	}
}

// addCRIInfo takes what "crictl info" says of a containerd that runs.
func (b *builder) addCRIInfo(info string) {
	const maxInfoBytes = 1 << 20 // as for the answer of a runtime that runs
	if len(info) > maxInfoBytes {
		return
	}
	var status struct{ Config json.RawMessage }
	if json.Unmarshal([]byte(info), &status) != nil {
		return // crictl's error stands in its place
	}
	if handlers, err := containerd.LiveHandlers(string(status.Config), b.containerdVersion()); err == nil {
		b.addHandlers(handlers)
	}
}

// addConfigDump takes "containerd config dump", which shows its files merged, for what it runs with.
func (b *builder) addConfigDump(dump string) {
	const name = "/dump.toml"
	if len(dump) > 2*host.MaxConfigBytes { // too large even without its warnings
		return
	}
	merged := regexp.MustCompile(`(?m)^(?:imports = |time=|WARN).*$`).ReplaceAllString(dump, "")
	files := host.Replay(map[string]host.Entry{"/": {Type: fs.ModeDir, Examined: true, Listing: host.AllNames},
		name: {Examined: true, Content: []byte(merged)}}, "/dev/null", false)
	launch := node.Launch{Args: node.Words("containerd", "--config", name)}
	config := containerd.Resolve(files, launch, b.containerdVersion(), node.Platform{Systemd: true})
	if !strings.Contains(merged, "[plugins") || !config.Driver.Known() {
		return
	}
	// These releases dump the defaults in place of what a file of version 2 sets.
	version := b.containerdVersion()
	if version.Major == 2 && version.Minor == 0 && version.Patch <= 5 && !config.Driver.Is(node.Systemd) {
		return
	}
	for i, handler := range config.Handlers {
		if driver, known := handler.Driver.Get(); known {
			config.Handlers[i].Driver = node.NewSetting(driver, node.FromRuntime, node.Place{})
		}
		config.Handlers[i].SwitchDriver = node.Remedy{}
	}
	b.addHandlers(config.Handlers)
}

func (b *builder) containerdVersion() node.Version {
	return cmp.Or(b.versions["containerd"], containerd.Newest)
}

func (b *builder) addHandlers(handlers []node.Handler) {
	answer := node.RuntimeAnswer{Version: b.versions["containerd"], Handlers: handlers}
	for _, handler := range handlers {
		if handler.Default {
			answer.Driver = handler.Driver.Or("")
		}
	}
	if answer.Version.AtLeast(2, 0) {
		answer.ToKubelet = answer.Driver
	}
	b.Answers.Runtimes[string(node.Containerd)] = ask.Reply[node.RuntimeAnswer]{Value: answer}
}

// versionAfter returns the last version that follows a label at the start of a line.
func versionAfter(label, text string) (version node.Version) {
	for _, match := range regexp.MustCompile(`(?m)^\s*`+label+`\s+v?(\d+\.\d+\.\d+)`).FindAllStringSubmatch(text, 8) {
		version, _ = node.ParseVersion(match[1])
	}
	return version
}
