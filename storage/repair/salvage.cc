#include "storage/repair/salvage.h"

#include <algorithm>
#include <map>
#include <utility>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/layout.h"
#include "storage/integrity/log_file.h"
#include "storage/integrity/mark.h"
#include "storage/repair/salvage_tables.h"
#include "storage/rocks/host_process.h"

namespace berth::storage {
namespace {

using CommitsByNumber = std::map<uint64_t, LoggedCommit>;

// A log that is not among the store's `own` files is searched too, in case damage has made it look foreign.
CommitsByNumber SalvageLogs(const Directory& directory, const FileNames& names, const FileNames& own,
                            std::vector<std::string>& losses) {
  CommitsByNumber commits;
  for (const std::string& name : names) {
    if (!IsLog(name)) continue;
    const absl::StatusOr<std::string> log = directory.ReadAroundBadSectors(name);
    if (!log.ok()) {
      losses.push_back(Cat(name, " cannot be read"));
      continue;
    }
    const size_t intact = IntactSize(*log);
    if (intact < log->size() && own.contains(name)) losses.push_back(Cat(name, " is damaged at byte ", intact));
    for (LoggedCommit& commit : ReadableCommits(*log, 0)) commits.emplace(commit.ledger.commit, std::move(commit));
  }
  return commits;
}

// Takes the tallies out of `remains`. They say how many commits the tables hold, which may be fewer than they should.
Ledger TakeTallies(Remains& remains) {
  Ledger found;
  for (size_t family = 0; family < kFamilyCount; ++family) {
    const auto tally = remains.families[family].extract(std::string(kTallyKey));
    if (tally) found.tallies[family] = DecodeTally(tally.mapped());
  }
  return found;
}

// Applies the parts of `commit` that the tables do not hold already.
void ReplayCommit(const LoggedCommit& commit, const Ledger& in_tables, Ledger& found, Remains& remains) {
  std::array<bool, kFamilyCount> touched = {true};
  const auto is_new = [&](size_t family) { return commit.ledger.tallies[family] > in_tables.tallies[family]; };
  for (size_t i = 0; i < commit.records.size(); ++i) {
    const RecordBatch::Record record = commit.records[i];
    const auto family = static_cast<size_t>(record.family);
    touched[family] = true;
    if (!is_new(family)) continue;
    if (record.value) {
      remains.families[family][std::string(record.key)] = *record.value;
    } else {
      remains.families[family].erase(std::string(record.key));
    }
  }
  for (size_t family = 0; family < kFamilyCount; ++family) found.tallies[family] += touched[family] && is_new(family);
}

std::string MissingCommits(uint64_t first, uint64_t last) {
  return first == last ? Cat("commit ", first, " is lost") : Cat("commits ", first, " to ", last, " are lost");
}

void ReplayLogs(const CommitsByNumber& commits, uint64_t acknowledged, Remains& remains) {
  const auto stored = remains.families[0].extract(std::string(kLedgerKey));
  Ledger expected = DecodeLedger(stored ? stored.mapped() : "").value_or(Ledger());
  const Ledger in_tables = TakeTallies(remains);
  // If the table that held the newest ledger is lost, a gap before the logs need not be lost commits: other families'
  // tables may hold them. Then only the tallies, below, can say what is missing.
  bool ledger_known = expected.tallies[0] >= std::ranges::max(in_tables.tallies);

  Ledger found = in_tables;
  for (const auto& [number, commit] : commits) {
    ReplayCommit(commit, in_tables, found, remains);
    if (number <= expected.commit) continue;
    if (ledger_known && number > expected.commit + 1) {
      remains.losses.push_back(MissingCommits(expected.commit + 1, number - 1));
    }
    expected = commit.ledger;
    ledger_known = true;
  }
  if (acknowledged > expected.commit) {
    remains.losses.push_back(ledger_known ? MissingCommits(expected.commit + 1, acknowledged)
                                          : Cat("default: lost its part of the commits up to ", acknowledged));
  }
  for (size_t family = 0; family < kFamilyCount; ++family) {
    if (found.tallies[family] >= expected.tallies[family]) continue;
    remains.losses.push_back(Cat(kFamilyNames[family], ": ", expected.tallies[family] - found.tallies[family],
                                 " of the ", expected.tallies[family],
                                 " commits that changed it are lost, wholly or in part"));
  }
}

}  // namespace

absl::StatusOr<Salvaged> Salvage(const std::string& damaged_directory,
                                 const std::shared_ptr<rocksdb::FileSystem>& file_system) {
  const ExitGuard guard;
  if (!guard.admitted()) return Unusable(damaged_directory, kExiting);
  BERTH_ASSIGN_OR_RETURN(const Directory directory, Directory::Open(damaged_directory, {.file_system = file_system}));
  BERTH_ASSIGN_OR_RETURN(const FileNames names, directory.List());
  if (!HoldsStore(names)) return NoStore(directory.path());
  BERTH_ASSIGN_OR_RETURN(const Directory::Lock lock, LockStore(directory));

  Remains remains;
  const absl::StatusOr<Format> format = ReadFormat(directory);
  if (absl::IsUnimplemented(format.status())) return format.status();
  if (!format.ok()) remains.losses.push_back(Cat(kFormatFile, " is missing or damaged; it holds no records"));
  const absl::StatusOr<Mark> mark = Mark::Read(directory);
  if (!mark.ok())
    remains.losses.push_back(Cat(kMarkFile, " is missing or damaged, so lost last commits would not show"));

  BERTH_ASSIGN_OR_RETURN(const FileNames own, ListStoreFiles(directory));
  BERTH_RETURN_IF_ERROR(SalvageTables(directory, own, remains));
  ReplayLogs(SalvageLogs(directory, names, own, remains.losses), mark.ok() ? mark->commit() : 0, remains);
  RecordBatch records;
  for (size_t family = 0; family < kFamilyCount; ++family) {
    for (const auto& [key, value] : std::exchange(remains.families[family], {}))
      records.Put(static_cast<Family>(family), key, value);
  }
  Salvaged salvaged{OpenMemoryStore(), std::move(remains.losses)};
  BERTH_RETURN_IF_ERROR(salvaged.store->RaiseFormat(format.ok() ? format->version : kFormatVersion));
  BERTH_RETURN_IF_ERROR(salvaged.store->Commit(records));
  return salvaged;
}

}  // namespace berth::storage
