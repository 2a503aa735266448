// Looking after the store: checks, backups, restores and upgrades.
#include "engine/c/bridge.h"
#include "engine/c/lists.h"

using namespace berth::c;

berth_code berth_check(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error,
              [&] { return HandOverArray(handle->scheduler->Check(), json, Quoted); });
}

berth_code berth_backup(berth_scheduler* handle, const char* directory, char** error) {
  return berth_backup_with(handle, directory, 0, error);
}

berth_code berth_backup_with(berth_scheduler* handle, const char* directory, uint32_t flags, char** error) {
  return Call({{"scheduler", handle}, {"directory", directory}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_BACKUP_WITHOUT_SECRETS | BERTH_BACKUP_REPLACE));
    return handle->scheduler->Backup(directory, {.without_secrets = (flags & BERTH_BACKUP_WITHOUT_SECRETS) != 0,
                                                 .replace = (flags & BERTH_BACKUP_REPLACE) != 0});
  });
}

berth_code berth_restore(const char* backup, const char* directory, uint32_t after_epoch, char** error) {
  return Call({{"backup", backup}, {"directory", directory}}, error,
              [&] { return berth::Scheduler::Restore(backup, directory, {.after_epoch = after_epoch}); });
}

berth_code berth_repair(const char* damaged, const char* directory, char** json, char** error) {
  Clear(json);
  return Call({{"damaged", damaged}, {"directory", directory}}, error,
              [&] { return HandOverArray(berth::Scheduler::Repair(damaged, directory), json, Quoted); });
}

berth_code berth_resume(berth_scheduler* handle, char** error) {
  return Call({{"scheduler", handle}}, error, [&] { return handle->scheduler->Resume(); });
}

berth_code berth_upgrade(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::UpgradeResult result, handle->scheduler->Upgrade());
    return HandOver(
        berth::Cat(R"({"updated":)", result.updated, R"(,"invalid":)", ArrayOf(result.invalid, Quoted), "}"), json);
  });
}
