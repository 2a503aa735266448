#include "storage/rocks/probe.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <map>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/layout.h"
#include "storage/integrity/log_file.h"

namespace berth::storage {
namespace {

constexpr int kMaxProbeAttempts = 100;

struct LogSurvey {
  // The MANIFEST and the write-ahead logs.
  std::vector<std::string> names;
  BadTails bad_tails;
  // The highest sound commit in a bad tail.
  uint64_t stranded_commit = 0;
};

absl::StatusOr<std::string> CurrentTableList(const Directory& directory, const FileNames& names) {
  BERTH_ASSIGN_OR_RETURN(const std::string current, directory.Read("CURRENT"));
  for (const std::string& name : names) {
    if (IsTableList(name) && current == name + "\n") return name;
  }
  return Damaged(directory.path(), "the MANIFEST that CURRENT names is missing");
}

absl::StatusOr<LogSurvey> SurveyLogs(const Directory& directory) {
  LogSurvey survey;
  BERTH_ASSIGN_OR_RETURN(const FileNames names, ListStoreFiles(directory));
  BERTH_ASSIGN_OR_RETURN(survey.names.emplace_back(), CurrentTableList(directory, names));
  for (const std::string& name : names) {
    if (IsLog(name)) survey.names.push_back(name);
  }
  for (const std::string& name : survey.names) {
    BERTH_ASSIGN_OR_RETURN(const std::string log, directory.Read(name));
    const size_t intact = IntactSize(log);
    if (intact == log.size()) continue;
    if (IsUnknownRecord(log, intact)) {
      return absl::UnimplementedError(
          Cat("the store in ", directory.path(), " is too new: ", name,
              " holds a record of a type that this berth does not read; use a newer berth"));
    }
    survey.bad_tails[name] = intact;
    if (!IsLog(name)) continue;
    for (const LoggedCommit& commit : ReadableCommits(log, intact)) {
      survey.stranded_commit = std::max(survey.stranded_commit, commit.ledger.commit);
    }
  }
  return survey;
}

std::string SuspectLogs(const LogSurvey& survey) {
  if (survey.bad_tails.empty()) {
    return Cat("a log is missing, or one of ", absl::StrJoin(survey.names, ", "), " was cut short");
  }
  return absl::StrJoin(survey.bad_tails, ", ", [](std::string* out, const auto& tail) {
    absl::StrAppend(out, tail.first, " is unreadable from byte ", tail.second);
  });
}

// Adds the files that are really bad to an error. RocksDB often blames the MANIFEST for a bad table, and a table or no
// file at all for a bad MANIFEST.
absl::Status NameTheFile(const Directory& directory, const absl::Status& status, const LogSurvey& survey) {
  if (!absl::IsDataLoss(status)) return status;
  const auto files = rocksdb::NewCompositeEnv(directory.file_system());
  rocksdb::Options options;
  options.env = files.get();
  std::vector<std::string> suspects;
  for (const std::string& name : ListStoreFiles(directory).value_or(FileNames())) {
    if (!IsTable(name)) continue;
    rocksdb::SstFileReader table(options);
    if (!table.Open(directory.PathOf(name)).ok() || !table.VerifyChecksum().ok()) {
      suspects.push_back(Cat(name, " cannot be read"));
    }
  }
  const bool table_blamed = !suspects.empty() || absl::StrContains(status.message(), ".sst");
  if (!table_blamed || !survey.bad_tails.empty()) suspects.push_back(SuspectLogs(survey));
  return suspects.empty() ? status : WithEvidence(status, absl::StrJoin(suspects, ", "));
}

// Changes whenever a writer does more than append to its log.
std::map<std::string, uint64_t> FileArrangement(const Directory& directory) {
  std::map<std::string, uint64_t> files;
  for (const std::string& name : directory.List().value_or(FileNames())) {
    files[name] = IsTableList(name) ? directory.SizeOf(name) : 0;
  }
  return files;
}

// The ledger, if every family's tally agrees with it.
absl::StatusOr<Ledger> AuditLedger(const Directory& directory, const Database& database) {
  BERTH_ASSIGN_OR_RETURN(const Ledger ledger, database.ReadLedger());
  for (size_t family = 0; family < kFamilyCount; ++family) {
    BERTH_ASSIGN_OR_RETURN(const auto stored, database.Get(static_cast<Family>(family), kTallyKey));
    const uint64_t tally = DecodeTally(stored.value_or(""));
    if (tally != ledger.tallies[family]) {
      return Damaged(directory.path(), Cat("family ", kFamilyNames[family], " holds ", tally, " commits instead of ",
                                           ledger.tallies[family]));
    }
  }
  return ledger;
}

}  // namespace

absl::StatusOr<Probe> ProbeStore(const Directory& directory, Depth depth) {
  // The mark is read before the logs. Otherwise a live writer could move it past the commits that were read.
  BERTH_ASSIGN_OR_RETURN(Mark mark, Mark::Read(directory));
  BERTH_ASSIGN_OR_RETURN(LogSurvey survey, SurveyLogs(directory));
  auto database = Database::Open(directory, Database::Access::kRead, survey.bad_tails);
  if (!database.ok()) return NameTheFile(directory, database.status(), survey);
  const absl::StatusOr<Ledger> ledger = AuditLedger(directory, **database);
  if (depth == Depth::kEveryByte || !ledger.ok()) BERTH_RETURN_IF_ERROR((*database)->VerifyTables());
  if (!ledger.ok()) return NameTheFile(directory, ledger.status(), survey);

  // A sound commit beyond a bad record shows that the one before it was acknowledged, or it would not have begun.
  const uint64_t acknowledged = std::max(mark.commit(), std::max<uint64_t>(survey.stranded_commit, 1) - 1);
  if (ledger->commit < acknowledged) {
    return Damaged(directory.path(), Cat("it ends at commit ", ledger->commit, ", but commit ", acknowledged,
                                         " was acknowledged (", SuspectLogs(survey), ")"));
  }
  return Probe{*std::move(database), *ledger, std::move(mark), std::move(survey.bad_tails)};
}

absl::StatusOr<Probe> ProbeLiveStore(const Directory& directory, Depth depth) {
  for (int attempt = 1;; ++attempt) {
    const auto before = FileArrangement(directory);
    // RocksDB can return families that are out of step with each other, but such a view fails the audit.
    absl::StatusOr<Probe> probe = ProbeStore(directory, depth);
    if (probe.ok() || FileArrangement(directory) == before) return probe;
    if (attempt == kMaxProbeAttempts) {
      return absl::UnavailableError(Cat("the store in ", directory.path(), " changes too fast to be read; try again"));
    }
  }
}

}  // namespace berth::storage
