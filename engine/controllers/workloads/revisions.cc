#include "engine/controllers/workloads/revisions.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "schema/base/scalars.h"
#include "schema/json/json.h"

namespace berth::workloads {
namespace {

using schema::Json;

constexpr size_t kLabelSize = 10;
// Each is followed by the hash. A revision's note has these numbers as text, in this order.
constexpr std::string_view kRevisionStem = "set-";
constexpr std::string_view kTemplateStem = "template-";
constexpr std::string_view kCauseStem = "cause-";
constexpr int64_t RevisionNote::*kRevisionFields[] = {&RevisionNote::number, &RevisionNote::created,
                                                      &RevisionNote::size, &RevisionNote::desired_replicas,
                                                      &RevisionNote::max_replicas};

uint64_t HashOfJson(const Json& json) {
  uint64_t hash = schema::StableHash(json.text());
  for (const Json& item : json.items()) hash = schema::StableHash(Cat(hash, ",", HashOfJson(item)));
  for (const auto& [key, value] : json.members()) {
    if (!value.is_null()) hash += schema::StableHash(Cat(key, ":", HashOfJson(value)));
  }
  return hash;
}

}  // namespace

int64_t HashOfTemplate(const fb::Workload& spec) {
  constexpr uint64_t kValues = uint64_t{1} << 4 * (kLabelSize - 1);
  return static_cast<int64_t>(HashOfJson(Json::Parse(View(spec.template_json())).value_or(Json())) % (kValues - 1) + 1);
}

std::string_view RevisionLabelOf(std::string_view kind) {
  if (kind == "Deployment") return "pod-template-hash";
  return kind == "StatefulSet" || kind == "DaemonSet" ? "controller-revision-hash" : "";
}

std::string FormatHash(int64_t hash) { return Cat(absl::Hex(hash, absl::kZeroPad10)); }

std::optional<int64_t> OwnHashOf(const cluster::Shape& shape, std::string_view label) {
  const std::string_view text = FindLabel(shape.record().labels(), label).value_or("");
  int64_t hash = 0;
  // No hash of Kubernetes' begins with a zero.
  const bool own = text.size() == kLabelSize && text[0] == '0' && absl::SimpleHexAtoi(ToAbsl(text), &hash);
  return own ? std::optional(hash) : std::nullopt;
}

std::vector<RevisionNote> ReadRevisions(const NoteReader& notes) {
  std::vector<RevisionNote> revisions;
  notes.ForEach(kRevisionStem, [&](int64_t hash, int64_t) {
    RevisionNote& revision = revisions.emplace_back(RevisionNote{hash});
    const std::vector<std::string> words = absl::StrSplit(ToAbsl(notes.Text(Cat(kRevisionStem, hash))), ' ');
    for (size_t i = 0; i < std::min(words.size(), std::size(kRevisionFields)); ++i) {
      if (uint32_t value = 0; absl::SimpleAtoi(words[i], &value)) revision.*kRevisionFields[i] = value;
    }
  });
  std::ranges::stable_sort(revisions, {}, &RevisionNote::created);
  return revisions;
}

std::string_view TemplateOf(const NoteReader& notes, int64_t hash) { return notes.Text(Cat(kTemplateStem, hash)); }
std::string_view ChangeCauseOf(const NoteReader& notes, int64_t hash) { return notes.Text(Cat(kCauseStem, hash)); }

Revisions::Revisions(Notebook& notes, const StoredObject& workload)
    : notes_(notes), workload_(workload), all_(ReadRevisions(notes)), saved_(all_) {}

RevisionNote* Revisions::Find(int64_t hash) {
  const auto found = std::ranges::find(all_, hash, &RevisionNote::hash);
  return found == all_.end() ? nullptr : &*found;
}

int64_t Revisions::NextNumber() const {
  return all_.empty() ? 1 : std::ranges::max(all_, {}, &RevisionNote::number).number + 1;
}

RevisionNote& Revisions::Add(int64_t hash) { return all_.emplace_back(RevisionNote{hash, NextNumber(), NextNumber()}); }

RevisionNote& Revisions::Promote(int64_t hash) {
  RevisionNote* found = Find(hash);
  RevisionNote& revision = found != nullptr ? *found : Add(hash);
  if (revision.number + 1 < NextNumber()) revision.number = NextNumber();
  if (std::exchange(template_is_noted_, true)) return revision;
  if (TemplateOf(notes_, hash).empty())
    notes_.SetText(Cat(kTemplateStem, hash), View(workload_.body<fb::Workload>().template_json()));
  notes_.SetText(Cat(kCauseStem, hash),
                 FindLabel(workload_.metadata().annotations(), "kubernetes.io/change-cause").value_or(""));
  return revision;
}

void Revisions::Prune(absl::FunctionRef<bool(const RevisionNote&)> is_in_use) {
  const int64_t limit = OrEmpty(workload_.body<fb::Workload>().rollout()).revision_history_limit();
  const int64_t excess = std::ssize(all_) - 1 - std::max<int64_t>(limit, 0);
  if (excess <= 0) return;
  std::vector<RevisionNote> oldest = all_;
  std::ranges::sort(oldest, {}, &RevisionNote::number);
  oldest.resize(excess);
  for (const RevisionNote& revision : oldest) {
    if (is_in_use(revision)) continue;
    std::erase(all_, revision);
    for (const std::string_view stem : {kRevisionStem, kTemplateStem, kCauseStem})
      notes_.SetText(Cat(stem, revision.hash), "");
  }
}

void Revisions::Save() {
  if (all_ == saved_) return;
  for (const RevisionNote& revision : all_) {
    std::string text;
    for (const auto field : kRevisionFields) text += Cat(text.empty() ? "" : " ", revision.*field);
    notes_.SetText(Cat(kRevisionStem, revision.hash), text);
  }
  saved_ = all_;
}

}  // namespace berth::workloads
