package swapboot

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

// The partition table is read from udev's records, so that no disk is opened.
const (
	udevData     = "/run/udev/data"
	blockDevices = "/sys/dev/block"

	gptSwapType = "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"
	gptNoAuto   = 1 << 63
)

type partition struct {
	device, uuid, diskSequence string
	number                     int
	// isAutoSwap goes by the table alone, and holdsSwap by the content.
	isAutoSwap, holdsSwap, encrypted bool
}

// disk holds partitions in the order of the table.
type disk []partition

// swapPartition is the first that the table offers: systemd tries no other.
func (d disk) swapPartition() (partition, bool) {
	for _, p := range d {
		if p.isAutoSwap {
			return p, p.holdsSwap
		}
	}
	return partition{}, false
}

// rootDisk returns the disk that holds the root file system, if udev knows any partition of it.
func (b *boot) rootDisk() (disk, bool) {
	whole := b.wholeDisk(b.rootDevice())
	if whole == "" {
		return nil, false
	}
	var partitions disk
	for _, entry := range b.SkimFolder(udevData) {
		number, isBlock := strings.CutPrefix(entry.Name(), "b")
		if isBlock && udevProperties(b.Skim(path.Join(udevData, entry.Name())))["ID_PART_ENTRY_DISK"] == whole {
			partitions = append(partitions, b.partition(number))
		}
	}
	slices.SortFunc(partitions, func(a, b partition) int { return a.number - b.number })
	return partitions, len(partitions) > 0
}

// rootDevice returns MAJOR:MINOR of the device under the root file system, or else under /usr.
func (b *boot) rootDevice() string {
	if target, err := b.Files.Readlink("/run/systemd/volatile-root"); err == nil { // an overlay covers the real root
		return path.Base(target)
	}
	table, _ := b.Text("/proc/1/mountinfo")
	devices := map[string]string{}
	isOfSystem := func(point string) bool { return point == "/" || point == "/usr" }
	for _, mount := range host.ParseMounts(table, isOfSystem) {
		devices[mount.Mountpoint] = b.deviceNumber(mount)
	}
	return cmp.Or(devices["/"], devices["/usr"])
}

func (b *boot) deviceNumber(mount *mountinfo.Info) string {
	if mount.Major != 0 {
		return fmt.Sprintf("%d:%d", mount.Major, mount.Minor)
	}
	if path.Dir(mount.Source) != "/dev" {
		return ""
	}
	// btrfs shows a number of its own.
	number, _ := b.Text("/sys/class/block/" + path.Base(mount.Source) + "/dev")
	return number
}

// wholeDisk looks through one layer of LUKS or LVM, as systemd does. It is empty
// for a device that spans several disks.
func (b *boot) wholeDisk(device string) string {
	if device == "" {
		return ""
	}
	diskOf := func(number string) string { return cmp.Or(b.udevRecord(number)["ID_PART_ENTRY_DISK"], number) }
	folder := path.Join(blockDevices, device, "slaves")
	var disks []string
	for _, below := range b.SkimFolder(folder) {
		number, _ := b.Text(path.Join(folder, below.Name(), "dev"))
		disks = append(disks, diskOf(number))
	}
	switch disks = slices.Compact(disks); len(disks) {
	case 0:
		return diskOf(device)
	case 1:
		return disks[0]
	}
	return ""
}

func (b *boot) partition(number string) partition {
	record := b.udevRecord(number)
	// Numbers that udev leaves out are 0.
	flags, _ := strconv.ParseUint(record["ID_PART_ENTRY_FLAGS"], 0, 64)
	p := partition{uuid: record["ID_PART_ENTRY_UUID"], encrypted: record["ID_FS_TYPE"] == "crypto_LUKS"}
	p.number, _ = strconv.Atoi(record["ID_PART_ENTRY_NUMBER"])
	p.isAutoSwap = strings.EqualFold(record["ID_PART_ENTRY_TYPE"], gptSwapType) && flags&gptNoAuto == 0
	p.holdsSwap = p.encrypted || record["ID_FS_TYPE"] == "swap"
	if !p.isAutoSwap {
		return p
	}
	folder := path.Join(blockDevices, number)
	p.device = "/dev/block/" + number
	if target, err := b.Files.Readlink(folder); !b.Failed(err) {
		p.device = "/dev/" + path.Base(target)
	}
	p.diskSequence, _ = b.Text(path.Join(blockDevices, record["ID_PART_ENTRY_DISK"], "diskseq"))
	return p
}

func (b *boot) udevRecord(number string) map[string]string {
	content, _ := b.Config(udevData + "/b" + number)
	return udevProperties(content)
}

func udevProperties(record string) map[string]string {
	properties := map[string]string{}
	for line := range strings.Lines(record) {
		if property, ok := strings.CutPrefix(strings.TrimSpace(line), "E:"); ok {
			name, value, _ := strings.Cut(property, "=")
			properties[name] = value
		}
	}
	return properties
}
