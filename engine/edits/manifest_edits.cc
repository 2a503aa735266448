#include "engine/edits/manifest_edits.h"

#include <list>
#include <map>

#include "engine/edits/draft.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::edits {
namespace {

using Contents = BatchContents;

// Walks the batch in order, and knows what each name stands for at that point.
class Folder {
 public:
  explicit Folder(const state::State& state) : state_(state), kinds_(state.catalog().Kinds()) {}

  absl::Status Add(Contents::Change change) {
    if (const auto* patch = std::get_if<Contents::Patch>(&change)) return AddPatch(*patch);
    if (const auto* label = std::get_if<Contents::Label>(&change)) {
      BERTH_ASSIGN_OR_RETURN(Open * open, Find(label->object, label->options.if_uid));
      return open->draft.Edit(*label);
    }
    if (const auto* rollout = std::get_if<Contents::Rollout>(&change)) {
      BERTH_ASSIGN_OR_RETURN(Open * open, Find(rollout->workload, {}));
      return open->draft.Edit(*rollout);
    }
    if (const auto* apply = std::get_if<Contents::Apply>(&change)) {
      const ObjectRef ref = RefOf(apply->manifest);
      names_[ref] = {.applied_at = others_.size()};
      if (std::ranges::count(kinds_, ref.kind) == 0) kinds_.push_back(ref.kind);
    } else if (const auto* erase = std::get_if<Contents::Delete>(&change)) {
      for (const ObjectRef& ref : Matches(erase->object)) {
        if (erase->if_uid.empty() || erase->if_uid == UidOf(ref)) names_[ref] = {.deleted = true};
      }
    }
    others_.push_back(std::move(change));
    return absl::OkStatus();
  }

  // Edits of stored objects go first. After another change that removes its object, one would make that anew.
  absl::StatusOr<int> Finish(std::deque<Contents::Change>& changes) {
    int unchanged = 0;
    for (Open& open : drafts_) {
      BERTH_ASSIGN_OR_RETURN(std::optional<schema::Manifest> manifest, open.draft.Finish());
      if (open.applied_at) {
        if (manifest) AppliedAt(*open.applied_at) = *std::move(manifest);
      } else if (manifest) {
        changes.emplace_back(Contents::Apply{*std::move(manifest)});
      } else {
        ++unchanged;
      }
    }
    std::ranges::move(others_, std::back_inserter(changes));
    return unchanged;
  }

 private:
  struct Open {
    Draft draft;
    bool is_node;
    std::optional<size_t> applied_at;
  };
  // What the batch has done under one name so far.
  struct Name {
    bool deleted = false;
    // An index into `others_`.
    std::optional<size_t> applied_at;
    Open* open = nullptr;
  };

  schema::Manifest& AppliedAt(size_t index) { return std::get<Contents::Apply>(others_[index]).manifest; }

  std::vector<ObjectRef> Candidates(const ObjectRef& given) const {
    const std::string namespace_name = given.namespace_name.empty() ? "default" : given.namespace_name;
    std::vector<ObjectRef> refs;
    for (const std::string& kind : schema::ResolveKind(given.kind, kinds_))
      refs.push_back({kind, schema::IsNamespaced(kind) ? namespace_name : "", given.name});
    return refs;
  }

  std::vector<ObjectRef> Matches(const ObjectRef& given) {
    std::vector<ObjectRef> refs = Candidates(given);
    std::erase_if(refs, [&](const ObjectRef& ref) {
      const Name& name = names_[ref];
      return name.deleted || ref.name.empty() ||
             (!name.applied_at && !state_.UidOf(ref.kind, ref.namespace_name, ref.name));
    });
    return refs;
  }

  // Empty if it is yet to be made.
  std::string_view UidOf(const ObjectRef& ref) {
    if (const std::optional<size_t> index = names_[ref].applied_at) {
      if (const std::string& uid = AppliedAt(*index).object->metadata->uid; !uid.empty()) return uid;
    }
    return state_.UidOf(ref.kind, ref.namespace_name, ref.name).value_or("");
  }

  absl::StatusOr<Open*> Find(const ObjectRef& given, std::string_view if_uid) {
    const std::vector<ObjectRef> matches = Matches(given);
    if (matches.empty()) {
      const std::vector<ObjectRef> candidates = Candidates(given);
      return absl::NotFoundError(Describe(candidates.size() == 1 ? candidates[0] : given) + " not found");
    }
    const ObjectRef& ref = matches[0];
    if (matches.size() > 1)
      return absl::InvalidArgumentError(Cat(Describe(given), " could be a ", ref.kind, " or a ", matches[1].kind));
    if (!if_uid.empty() && if_uid != UidOf(ref))
      return absl::AbortedError(Cat(Describe(ref), " has UID ", UidOf(ref), ", not ", if_uid));
    Name& name = names_[ref];
    if (name.open == nullptr) {
      BERTH_ASSIGN_OR_RETURN(Draft draft,
                             Draft::Of(state_, ref, name.applied_at ? &AppliedAt(*name.applied_at) : nullptr));
      name.open = &drafts_.emplace_back(Open{std::move(draft), ref.kind == "Node", name.applied_at});
    }
    return name.open;
  }

  absl::Status AddPatch(const Contents::Patch& change) {
    BERTH_ASSIGN_OR_RETURN(schema::Json patch, ParsePatch(change.merge_patch));
    BERTH_ASSIGN_OR_RETURN(Open * open, Find(change.object, change.if_uid));
    // Setting this field is how kubectl cordons, so it is a cordon here too, which its author holds.
    if (open->is_node &&
        std::ranges::count(patch.At("spec").members(), "unschedulable", &schema::Json::Member::first) > 0) {
      const schema::Json& value = patch.At("spec").At("unschedulable");
      if (!value.is_null() && value.type() != schema::Json::Type::kBool)
        return absl::InvalidArgumentError(
            Cat("Node ", change.object.name, ": spec.unschedulable must be true or false"));
      others_.emplace_back(Contents::Cordon{change.object.name, value.AsBool()});
      patch["spec"].Erase("unschedulable");
      if (patch.At("spec").members().empty()) patch.Erase("spec");
      if (patch.members().empty()) return absl::OkStatus();
    }
    return open->draft.Merge(patch);
  }

  const state::State& state_;
  std::vector<std::string> kinds_;
  std::map<ObjectRef, Name> names_;
  std::list<Open> drafts_;
  std::deque<Contents::Change> others_;
};

}  // namespace

absl::StatusOr<int> FoldEdits(const state::State& state, BatchContents& batch) {
  const bool has_edits = std::ranges::any_of(batch.changes, [](const Contents::Change& change) {
    return std::holds_alternative<Contents::Patch>(change) || std::holds_alternative<Contents::Label>(change) ||
           std::holds_alternative<Contents::Rollout>(change);
  });
  if (!has_edits) return 0;
  Folder folder(state);
  for (Contents::Change& change : std::exchange(batch.changes, {}))
    BERTH_RETURN_IF_ERROR(folder.Add(std::move(change)));
  return folder.Finish(batch.changes);
}

}  // namespace berth::edits
