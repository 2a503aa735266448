// A batch is checked against the state before any of it is applied, and may be refused whole.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/api/batch_contents.h"
#include "engine/state/state.h"

namespace berth::intake {

// A batch whose conditions hold, and whose deletes have their canonical kinds.
struct Proposal {
  const BatchContents& batch;
  // The applies that would change a stored object, as opposed to making or replacing one.
  std::vector<const schema::Manifest*> updates;
  // The manifest keys of what it deletes, or evicts by settling an effect.
  std::set<std::string> removed;
};

class Admission {
 public:
  // An error, as a rule InvalidArgument, refuses the batch. Rules are not asked while the state believes its input.
  using Rule = std::function<absl::Status(const Proposal&)>;

  explicit Admission(const state::State& state) : state_(state) {}

  void AddRule(Rule rule) { rules_.push_back(std::move(rule)); }
  // An applied set replaces an object of this kind that cannot be updated, if `allows` says so of its manifest key.
  void AllowReplacing(std::string kind, std::function<bool(const std::string& key)> allows) {
    replaceable_.emplace(std::move(kind), std::move(allows));
  }
  // For a manifest whose object is stored.
  bool MustReplace(const schema::Manifest& update) const;

  // Changes only the batch: each delete gets its canonical kind, or none if it is to be passed over, and one that
  // cascades is followed by those of what goes with it.
  absl::Status Check(BatchContents& batch) const;

  // With its canonical kind, and a namespace exactly if that has one. NotFound if there is no such object.
  absl::StatusOr<ObjectRef> Resolve(const ObjectRef& ref) const;
  // Aborted if `if_uid` is set and is not its UID.
  absl::StatusOr<const cluster::Pod*> FindPod(const ObjectRef& ref, std::string_view if_uid = {}) const;

 private:
  absl::Status CheckConditions(BatchContents& batch) const;
  Proposal Survey(const BatchContents& batch) const;

  const state::State& state_;
  std::vector<Rule> rules_;
  std::map<std::string, std::function<bool(const std::string&)>> replaceable_;
};

// "Pod default/web: spec.nodeName cannot change" and then `when`, such as "once the pod is bound".
absl::Status CannotChange(const schema::Manifest& manifest, std::string_view field, std::string_view when);

// Whether two tables of the object API would be stored as the same bytes.
template <typename Native>
bool PackAlike(const Native* a, const Native* b) {
  const auto pack = [](const Native* native) {
    if (native == nullptr) return std::string();
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(Native::TableType::Pack(builder, native));
    return std::string(BytesOf(builder));
  };
  return pack(a) == pack(b);
}

}  // namespace berth::intake
