package berth

// #include <berth/berth.h>
import "C"

// Version returns that of the C library.
func Version() string { return C.GoString(C.berth_version()) }

// StoreInfo describes the open store.
type StoreInfo struct {
	Host                         string
	FormatVersion, Epoch         uint32
	CommitNumber                 uint64
	Paused, NeedsUpgrade, DryRun bool
}

// Info never waits for the Scheduler's lock.
func (s *Scheduler) Info() (StoreInfo, error) {
	return ask[StoreInfo](s, func(c *call) C.berth_code { return C.berth_info(c.scheduler, c.json, c.message) })
}

// Check returns what is wrong with the store.
func (s *Scheduler) Check() ([]string, error) {
	return ask[[]string](s, func(c *call) C.berth_code { return C.berth_check(c.scheduler, c.json, c.message) })
}

// BackupOptions are for Backup. Replace brings an earlier backup up to date, atomically.
type BackupOptions struct{ WithoutSecrets, Replace bool }

// Backup copies the present commit into the directory.
func (s *Scheduler) Backup(directory string, options BackupOptions) error {
	flags := flag(options.WithoutSecrets, C.BERTH_BACKUP_WITHOUT_SECRETS) | flag(options.Replace, C.BERTH_BACKUP_REPLACE)
	return s.do(nil, func(c *call) C.berth_code {
		return C.berth_backup_with(c.scheduler, c.text(directory), flags, c.message)
	})
}

// Restore makes a store from a backup, with an epoch above afterEpoch. It is paused until Resume.
func Restore(backup, directory string, afterEpoch uint32) error {
	return invoke(&call{}, nil, func(c *call) C.berth_code {
		return C.berth_restore(c.text(backup), c.text(directory), C.uint32_t(afterEpoch), c.message)
	})
}

// Repair does the same from a damaged store, which is left as it is.
func Repair(damaged, directory string) (lost []string, err error) {
	err = invoke(&call{}, &lost, func(c *call) C.berth_code {
		return C.berth_repair(c.text(damaged), c.text(directory), c.json, c.message)
	})
	return lost, err
}

// Resume lets a restored store decide again.
func (s *Scheduler) Resume() error {
	return s.do(nil, func(c *call) C.berth_code { return C.berth_resume(c.scheduler, c.message) })
}

// An UpgradeResult counts the objects that gained something, and says why others cannot be read.
type UpgradeResult struct {
	Updated int
	Invalid []string
}

// Upgrade reads the stored objects again, if Info says NeedsUpgrade.
func (s *Scheduler) Upgrade() (UpgradeResult, error) {
	return ask[UpgradeResult](s, func(c *call) C.berth_code { return C.berth_upgrade(c.scheduler, c.json, c.message) })
}
