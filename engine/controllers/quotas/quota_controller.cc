// Nothing is stored: what a namespace uses is counted when it is first needed, and then kept current.
#include "engine/controllers/quotas/quota_controller.h"

#include <unordered_set>

#include "engine/controllers/quotas/petition.h"
#include "engine/controllers/workloads/keeper.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::quotas {
namespace {

using Namespaces = std::set<std::string, std::less<>>;

constexpr std::string_view kQuota = "ResourceQuota";

std::string_view NamespaceIn(std::string_view manifest_key) { return SplitKey(SplitKey(manifest_key).second).first; }

absl::Status Forbidden(const schema::Manifest& manifest, std::string_view why) {
  ObjectRef ref = RefOf(manifest);
  if (ref.name.empty()) ref.name = manifest.object->metadata->generate_name;
  return absl::InvalidArgumentError(Cat(Describe(ref), " is forbidden: ", why));
}

// Tells the objects of a dump, of a cluster or of another store, from new ones.
class Origins {
 public:
  explicit Origins(const state::State& state) : state_(state) {}

  // What Get gave is also edited or renamed, and applied again. That has the UID of a stored object.
  bool ExistsElsewhere(const schema::Manifest& manifest) {
    const fb::ObjectMetaT& metadata = *manifest.object->metadata;
    if (metadata.uid.empty() || (!manifest.has_status && metadata.creation_timestamp == 0) ||
        state_.UidOf(manifest.object->kind, metadata.namespace_name, metadata.name)) {
      return false;
    }
    if (uids_.empty()) {
      state_.cluster().ForEachPod([&](const Pod& pod) { uids_.insert(pod.uid); });
      state_.ForEachObject([&](const StoredObject& object) { uids_.insert(object.uid()); });
    }
    return uids_.insert(metadata.uid).second;
  }

 private:
  const state::State& state_;
  std::unordered_set<std::string_view> uids_;
};

class QuotaController final : public controllers::Controller {
 public:
  QuotaController(controllers::Wiring& wiring, intake::Intake& intake) : Controller(wiring), intake_(intake) {
    wiring.admission.AddRule(std::bind_front(&QuotaController::CheckBatch, this));
    wiring.admit_made = std::bind_front(&QuotaController::CheckMade, this);
  }

  void Reconcile(const state::Changes& changes) override {
    heard_ = 0;
    Namespaces eased;
    changes.ForEachOf(kQuota, [&](std::string_view path) { eased.emplace(SplitKey(path).first); });
    if (changes.everything || !eased.empty()) {
      limited_.reset();
      wanted_.clear();
    }
    if (changes.everything) books_.CloseAll();
    if (!limited().empty()) Hear(changes, eased);
    for (const std::string& name : eased) turns_[name] = RefusedIn(name);
    for (auto turn = turns_.begin(); turn != turns_.end();)
      turn = RevisitNext(turn->first, turn->second) ? std::next(turn) : turns_.erase(turn);
    for (const std::string& name : std::exchange(opened_for_batch_, {})) eased.insert(name);
    for (const std::string& name : eased) {
      if (!limited().contains(name)) books_.Close(name);
    }
  }

  schema::Json StatusOf(const StoredObject& object) const override {
    if (object->body_type() != fb::Body::ResourceQuota) return {};
    const auto& quota = object.body<fb::ResourceQuota>();
    const Charge& total = BookOf(object.namespace_name()).total();
    schema::Json status = schema::Json::Object({{"hard", {}}, {"used", {}}});
    for (const fb::Amount* hard : Each(quota.hard())) {
      const std::string_view name = View(hard->name());
      status["hard"][name] = Spell(name, LimitOf(*hard));
      status["used"][name] = Spell(name, AmountIn(total, quota, name));
    }
    return status;
  }

  void Check(std::vector<std::string>& faults) const override {
    if (!state_.unheard_changes().empty()) return;
    Books fresh(state_);
    fresh.Open(limited());
    for (const std::string& name : limited()) {
      if (const Book* book = books_.Find(name); book != nullptr && book->total() != fresh.Find(name)->total())
        faults.push_back(Cat("the quota use of namespace ", name, " is miscounted"));
    }
  }

 private:
  const Namespaces& limited() const {
    if (limited_) return *limited_;
    Namespaces found;
    state_.catalog().ForEach(Cat(kQuota, "/"), [&](const StoredObject& quota) {
      if (quota->body_type() == fb::Body::ResourceQuota) found.emplace(quota.namespace_name());
    });
    return limited_.emplace(std::move(found));
  }

  const Book& BookOf(std::string_view name) const {
    if (books_.Find(name) == nullptr) {
      Namespaces wanted = limited();
      wanted.emplace(name);
      books_.Open(wanted);
    }
    return *books_.Find(name);
  }

  // Adds to `eased` the namespaces where something that was refused may now be admitted.
  void Hear(const state::Changes& changes, Namespaces& eased) {
    std::set<std::string_view> touched;
    // These decide what some pods count as.
    changes.ForEachOf("ResourceClaimTemplate", [&](std::string_view path) {
      books_.Close(SplitKey(path).first);
      wanted_.clear();
      eased.emplace(SplitKey(path).first);
    });
    for (const std::string_view kind : {"DeviceClass", "PriorityClass", "StorageClass"}) {
      changes.ForEachOf(kind, [&](std::string_view) {
        books_.CloseAll();
        touched.insert(limited().begin(), limited().end());
      });
    }
    for (const state::PodChange& change : changes.pods) {
      const std::string_view name = SplitKey(change.key).first;
      if (!limited().contains(name)) continue;
      books_.RefreshPod(change.key);
      touched.insert(name);
      const Pod* pod = state_.cluster().FindPod(change.key);
      if (pod == nullptr || pod->finished() || pod->shape != change.shape || (change.added && pod->group != nullptr))
        eased.emplace(name);
    }
    for (const std::string& key : changes.objects) {
      const std::string_view name = NamespaceIn(key);
      if (!limited().contains(name) || key.starts_with("Pod/")) continue;
      books_.RefreshObject(key);
      touched.insert(name);
      wanted_.erase(key);
      const StoredObject* object = state_.FindObject(key);
      if (key.starts_with("PodGroup.")) wanted_.clear();
      if (object == nullptr || key.starts_with("PodGroup.") || key.starts_with("Service/")) eased.emplace(name);
    }
    for (const std::string_view name : touched) {
      state_.catalog().ForEach(Cat(kQuota, "/", name, "/"),
                               [&](const StoredObject& quota) { actions_.StatusChanged(ManifestKeyOf(quota)); });
    }
  }

  // The keys of the workloads that could not make a pod, oldest last.
  std::vector<std::string> RefusedIn(std::string_view name) const {
    std::set<std::pair<int64_t, std::string_view>, std::greater<>> by_age;
    for (const schema::Kind& kind : schema::KnownKinds()) {
      if (kind.body != fb::Body::Workload) continue;
      state_.notes().ForEach(workloads::kRefusals, Cat(kind.kind, "/", name, "/"),
                             [&](std::string_view key, const auto&) {
                               if (const StoredObject* workload = state_.catalog().Find(key))
                                 by_age.emplace(workload->metadata().creation_timestamp(), key);
                             });
    }
    std::vector<std::string> keys;
    keys.reserve(by_age.size());
    for (const auto& [time, key] : by_age) keys.emplace_back(key);
    return keys;
  }

  // One in each round of changes, so that the older has the first choice, and the rest are passed over cheaply once
  // the room is taken. Returns whether there was one.
  bool RevisitNext(std::string_view name, std::vector<std::string>& keys) {
    std::optional<Petition> petition;
    for (; !keys.empty(); keys.pop_back()) {
      if (const auto wanted = wanted_.find(keys.back());
          wanted != wanted_.end() && state_.cluster().FindGroup(wanted->second.group) == nullptr) {
        if (!petition) petition.emplace(state_, intake_, name, BookOf(name));
        if (petition->CheckRoom(wanted->second.wanted)) continue;
      }
      actions_.Revisit(keys.back());
      keys.pop_back();
      return true;
    }
    return false;
  }

  absl::Status CheckMade(const controllers::Wiring::Making& making) {
    const std::string_view name = making.maker.namespace_name();
    if (!limited().contains(name)) return absl::OkStatus();
    // What this round has made or removed so far. The last entry also stands for later changes.
    const std::vector<state::PodChange>& unheard = state_.unheard_changes().pods;
    for (heard_ -= heard_ > 0 ? 1 : 0; heard_ < unheard.size(); ++heard_) books_.RefreshPod(unheard[heard_].key);
    if (!last_admitted_.empty()) books_.RefreshObject(std::exchange(last_admitted_, {}));

    Petition petition(state_, intake_, name, BookOf(name));
    const bool is_pod = making.manifest.object->body.type == fb::Body::Pod;
    if (making.replaces != nullptr) petition.Release("Pod/" + making.replaces->key);
    if (!is_pod) petition.Bring(making.manifest);
    std::optional<Refusal> refusal = petition.Ask(making.manifest, making.planned, false);
    if (!refusal) refusal = petition.CheckGangs();
    if (!refusal) {
      if (!is_pod) last_admitted_ = ManifestKeyOf(RefOf(making.manifest));
      return absl::OkStatus();
    }
    if (!refusal->wanted.empty()) wanted_[ManifestKeyOf(making.maker)] = *refusal;
    return Forbidden(making.manifest, refusal->lasting);
  }

  absl::Status CheckBatch(const intake::Proposal& proposal) {
    Namespaces newly_limited;
    for (const BatchContents::Change& change : proposal.batch.changes) {
      const auto* apply = std::get_if<BatchContents::Apply>(&change);
      if (apply != nullptr && apply->manifest.object->body.type == fb::Body::ResourceQuota)
        newly_limited.insert(apply->manifest.object->metadata->namespace_name);
    }
    if (newly_limited.empty() && limited().empty()) return absl::OkStatus();
    std::map<std::string_view, std::vector<const schema::Manifest*>> by_namespace;
    for (const BatchContents::Change& change : proposal.batch.changes) {
      const auto* apply = std::get_if<BatchContents::Apply>(&change);
      if (apply == nullptr) continue;
      const std::string& name = apply->manifest.object->metadata->namespace_name;
      if (newly_limited.contains(name) || limited().contains(name)) by_namespace[name].push_back(&apply->manifest);
    }
    books_.Open(newly_limited);
    opened_for_batch_.merge(newly_limited);
    Origins origins(state_);
    for (const auto& [name, applied] : by_namespace)
      BERTH_RETURN_IF_ERROR(CheckNamespace(name, applied, proposal, origins));
    return absl::OkStatus();
  }

  absl::Status CheckNamespace(std::string_view name, const std::vector<const schema::Manifest*>& applied,
                              const intake::Proposal& proposal, Origins& origins) {
    Petition petition(state_, intake_, name, BookOf(name));
    for (const std::string& key : proposal.removed) {
      if (NamespaceIn(key) == name) petition.Release(key);
    }
    for (const schema::Manifest* manifest : applied) {
      const fb::ObjectMetaT& metadata = *manifest->object->metadata;
      const auto uid = state_.UidOf(manifest->object->kind, name, metadata.name);
      if (uid && !metadata.uid.empty() && metadata.uid != *uid) petition.Release(ManifestKeyOf(RefOf(*manifest)));
    }
    for (const schema::Manifest* manifest : applied) {
      if (manifest->object->body.type != fb::Body::Pod) petition.Bring(*manifest);
    }
    for (const schema::Manifest* manifest : applied) {
      if (const std::optional<Refusal> refusal = petition.Ask(*manifest, 1, origins.ExistsElsewhere(*manifest)))
        return Forbidden(*manifest, refusal->message);
    }
    BERTH_RETURN_IF_ERROR(CheckNewTemplates(name, applied, petition));
    const std::optional<Refusal> refusal = petition.CheckGangs();
    return refusal ? absl::InvalidArgumentError(Cat("in namespace ", name, ", ", refusal->message)) : absl::OkStatus();
  }

  // Pods that were admitted without their template get their claims as soon as it comes.
  absl::Status CheckNewTemplates(std::string_view name, const std::vector<const schema::Manifest*>& applied,
                                 Petition& petition) const {
    std::map<std::string_view, const schema::Manifest*> templates;
    for (const schema::Manifest* manifest : applied) {
      const fb::ObjectT& object = *manifest->object;
      if (object.body.type == fb::Body::ResourceClaimTemplate &&
          !state_.UidOf(object.kind, name, object.metadata->name))
        templates.emplace(object.metadata->name, manifest);
    }
    if (templates.empty()) return absl::OkStatus();
    const auto may_wait = [&](const Pod& pod) { return pod.pending() && pod.namespace_name() == name; };
    for (const Pod* pod : state_.cluster().PodsWhere(may_wait)) {
      for (const fb::PodClaim* entry : Each(pod->shape->spec().device_claims())) {
        const auto model = templates.find(View(entry->template_name()));
        if (model == templates.end()) continue;
        if (const std::optional<Refusal> refusal = petition.AskAgain(*pod))
          return Forbidden(*model->second, Cat("with the claim for pod ", pod->key, ", ", refusal->message));
      }
    }
    return absl::OkStatus();
  }

  intake::Intake& intake_;
  mutable Books books_{state_};
  // The namespaces that have a quota; found when first needed.
  mutable std::optional<Namespaces> limited_;
  // A batch that brought quotas to these may have been refused, and then their books are not kept current.
  Namespaces opened_for_batch_;
  // How many of the pods among the unheard changes are in the books, and the last other object that was admitted.
  size_t heard_ = 0;
  std::string last_admitted_;
  // The last refusal of each workload, where it says what would end it.
  std::map<std::string, Refusal> wanted_;
  // By namespace: the refused workloads that have yet to try again.
  std::map<std::string, std::vector<std::string>> turns_;
};

}  // namespace
}  // namespace berth::quotas

namespace berth::controllers {

std::unique_ptr<Controller> MakeQuotaController(Wiring& wiring, intake::Intake& intake) {
  if (wiring.state.behind_api_server()) return nullptr;
  return std::make_unique<quotas::QuotaController>(wiring, intake);
}

}  // namespace berth::controllers
