// `berth dump`: the objects, in a form that `apply` takes back; or the stored records, which needs no engine.

#include <algorithm>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/repair/salvage.h"
#include "storage/rocks/open.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"
#include "tools/records/record_json.h"

namespace berth::cli {
namespace {

using schema::Json;

absl::Status DumpObjects(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  size_t secrets = 0;
  const auto print = [&](const Object& object) -> absl::Status {
    // Applied without its data, a Secret would wipe the real one.
    if (object.ref.kind == "Secret") {
      ++secrets;
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(Json manifest, ManifestOf(object));
    // It comes from open effects and from who holds a cordon or taint, which a dump does not have.
    if (!manifest.At("status").At("berth").is_null() && (object.ref.kind == "Pod" || object.ref.kind == "Node"))
      manifest["status"].Erase("berth");
    PrintStreamItem(manifest, arguments.output);
    return absl::OkStatus();
  };
  BERTH_RETURN_IF_ERROR(scheduler->ForEach({}, print));
  if (secrets > 0) Note(Cat("Left out ", Counted(secrets, "Secret"), "."));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Family>> NamedFamilies(const std::vector<std::string>& words) {
  std::vector<Family> families;
  for (const std::string& word : words) {
    const size_t before = families.size();
    for (size_t i = 0; i < kFamilyCount; ++i) {
      if (word == "all" || word == kFamilyNames[i]) families.push_back(static_cast<Family>(i));
    }
    if (families.size() == before) {
      return UsageError(Cat("\"", word, "\" is not a column family; there are ",
                            Enumerated({kFamilyNames.begin(), kFamilyNames.end()})));
    }
  }
  return families;
}

// False if it could not be decoded.
bool PrintRecord(Family family, std::string_view key, std::string_view value, Output output) {
  Json record = Json::Object({{"family", NameOf(family)}, {"key", key}});
  const absl::StatusOr<Json> decoded = RecordJson(family, key, value);
  record[decoded.ok() ? "value" : "error"] = decoded.ok() ? *decoded : Json(ToStd(decoded.status().message()));
  PrintStreamItem(record, output);
  return decoded.ok();
}

// What can still be read of a damaged store, in memory.
absl::StatusOr<std::unique_ptr<storage::Store>> SalvagedStore(const std::string& directory) {
  BERTH_ASSIGN_OR_RETURN(storage::Salvaged salvaged, storage::Salvage(directory));
  for (const std::string& loss : salvaged.losses) Note("warning: " + loss);
  return std::move(salvaged.store);
}

absl::Status VerifyFiles(const storage::Store& store) {
  BERTH_ASSIGN_OR_RETURN(const auto snapshot, store.TakeSnapshot());
  return snapshot->Verify();
}

// Goes on past damage, to show all that can be read, and fails at the end.
absl::Status DumpRecords(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Family> families, NamedFamilies(arguments.words));
  auto store = storage::OpenStore({.directory = arguments.db, .mode = storage::Mode::kReadOnly});
  absl::Status status = store.ok() ? VerifyFiles(**store) : store.status();
  // Internal is an I/O error, such as a sector that cannot be read.
  if (absl::IsDataLoss(status) || absl::IsInternal(status)) {
    auto salvaged = SalvagedStore(arguments.db);
    // A store that has opened can still be read up to the damage, as when a running host keeps Salvage out.
    if (salvaged.ok()) store = std::move(salvaged);
  }
  if (!store.ok()) return status;

  size_t undecodable = 0;
  for (const Family family : families) {
    status.Update((*store)->Scan(family, "", [&](std::string_view key, std::string_view value) {
      if (!PrintRecord(family, key, value, arguments.output)) ++undecodable;
      return absl::OkStatus();
    }));
  }
  if (undecodable > 0) status.Update(absl::DataLossError(Cat(Counted(undecodable, "record"), " could not be decoded")));
  return status;
}

}  // namespace

absl::Status RunDump(const Arguments& arguments) {
  return arguments.words.empty() ? DumpObjects(arguments) : DumpRecords(arguments);
}

}  // namespace berth::cli
