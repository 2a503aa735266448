#include "engine/controllers/quotas/petition.h"

#include <algorithm>

#include "engine/gang/gang.h"
#include "engine/intake/defaults.h"
#include "schema/kinds.h"

namespace berth::quotas {
namespace {

StoredObject Packed(const fb::ObjectT& object) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Object::Pack(builder, &object));
  return StoredObject(BytesOf(builder));
}

void AppendItem(std::string_view item, std::string_view separator, std::string& list) {
  list += Cat(list.empty() ? "" : separator, item);
}

// The containers that do not state `name`, if it is one that a quota obliges them to.
std::string ContainersWithout(const fb::PodSpec& spec, std::string_view name) {
  const bool is_limit = name.starts_with("limits.");
  if (is_limit || name.starts_with("requests.")) name.remove_prefix(name.find('.') + 1);
  std::string names;
  if ((name != "cpu" && name != "memory") || spec.resources() != nullptr) return names;
  for (const auto* list : {spec.containers(), spec.init_containers()}) {
    for (const fb::Container* container : Each(list)) {
      const fb::ResourceRequirements& resources = OrEmpty(container->resources());
      const auto& stated = Each(is_limit ? resources.limits() : resources.requests());
      if (std::none_of(stated.begin(), stated.end(), [&](const auto* amount) { return View(amount->name()) == name; }))
        AppendItem(View(container->name()), ",", names);
    }
  }
  return names;
}

std::string TitleOf(const GangId& gang) {
  return Cat("pod group \"", cluster::EmptyGroup(gang.first).name, gang.second.empty() ? "" : ".", gang.second, "\"");
}

Refusal Prefixed(const std::string& prefix, const Refusal& refusal) {
  return {prefix + refusal.message, prefix + refusal.lasting};
}

}  // namespace

Petition::Petition(const state::State& state, intake::Intake& intake, std::string_view namespace_name, const Book& book)
    : state_(state), intake_(intake), namespace_name_(namespace_name), book_(book), total_(book.total()) {
  state.catalog().ForEach(Cat("ResourceQuota/", namespace_name, "/"),
                          [&](const StoredObject& quota) { quotas_.emplace(ManifestKeyOf(quota), &quota); });
}

const StoredObject* Petition::Find(const std::string& manifest_key) const {
  const auto found = brought_.find(manifest_key);
  return found != brought_.end() ? &found->second : state_.FindObject(manifest_key);
}

void Petition::Release(const std::string& manifest_key) {
  if (!released_.insert(manifest_key).second) return;
  Add(book_.ChargeOf(manifest_key), -1, total_);
  changed_[manifest_key] = {};
  quotas_.erase(manifest_key);
}

void Petition::Bring(const schema::Manifest& manifest) {
  const std::string key = ManifestKeyOf(RefOf(manifest));
  StoredObject object = Packed(*manifest.object);
  if (object->body_type() == fb::Body::PersistentVolumeClaim) {
    const std::unique_ptr<fb::ObjectT> claim(object->UnPack());
    fb::ClaimSpecT& spec = *claim->body.AsPersistentVolumeClaim()->spec;
    const StoredObject* old = state_.FindObject(key);
    if (old != nullptr && !spec.names_storage_class)
      spec.storage_class_name = View(OrEmpty(old->body<fb::PersistentVolumeClaim>().spec()).storage_class_name());
    intake::GiveDefaultClass(state_.catalog(), spec);
    object = Packed(*claim);
  }
  const StoredObject& kept = brought_[key] = std::move(object);
  if (kept->body_type() == fb::Body::ResourceQuota) quotas_[key] = &kept;
  if (const fb::PodGroup* group = kept->body_as_PodGroup())
    brought_groups_[cluster::GroupKey(group->dialect(), namespace_name_, kept.name())] = group;
}

std::optional<Refusal> Petition::Ask(const schema::Manifest& manifest, size_t planned, bool exists) {
  const std::string key = ManifestKeyOf(RefOf(manifest));
  const bool named = !manifest.object->metadata->name.empty();
  Charge charge;
  int64_t together = 1;
  std::optional<GangId> gang;
  if (manifest.object->body.type == fb::Body::Pod) {
    const std::string pod_key(SplitKey(key).second);
    const Pod* old = released_.contains(key) ? nullptr : state_.cluster().FindPod(pod_key);
    const std::unique_ptr<fb::ObjectT> copy(Packed(*manifest.object)->UnPack());
    const Pod pod{intake_.Admit(*copy, old), pod_key};
    charge = ChargeOfPod(state_.cluster(), pod, std::bind_front(&Petition::Find, this));
    if (old == nullptr && !exists && !pod.finished()) {
      if (std::optional<Refusal> refusal = CheckStated(pod, charge)) return refusal;
      gang = GangIdOf(pod);
    }
    if (gang) {
      Newcomers& newcomers = newcomers_[*gang];
      newcomers.shape = pod.shape;
      Raise(charge, newcomers.largest);
      if (planned > 1) together = std::clamp<int64_t>(Lacking(*gang), 1, static_cast<int64_t>(planned));
      newcomers.count += together;
    }
  } else {
    charge = ChargeOfObject(brought_.at(key));
  }

  Charge growth;
  Add(charge, together, growth);
  if (named) {
    const auto earlier = changed_.find(key);
    Add(earlier != changed_.end() ? earlier->second : book_.ChargeOf(key), -1, growth);
    changed_[key] = std::move(charge);
  }
  std::optional<Refusal> refusal = exists ? std::nullopt : CheckRoom(growth);
  Add(growth, 1, total_);
  if (refusal && together > 1)
    refusal = Prefixed(Cat(TitleOf(*gang), " needs ", together, " more pods together: "), *refusal);
  // How many pods a gang needs together changes with its members.
  if (refusal && (!gang || state_.cluster().FindGroup(gang->first) == nullptr)) {
    refusal->wanted = std::move(growth);
    if (gang) refusal->group = gang->first;
  }
  return refusal;
}

std::optional<Refusal> Petition::AskAgain(const Pod& pod) {
  const std::string key = "Pod/" + pod.key;
  if (changed_.contains(key)) return std::nullopt;
  Charge growth = changed_[key] = ChargeOfPod(state_.cluster(), pod, std::bind_front(&Petition::Find, this));
  Add(book_.ChargeOf(key), -1, growth);
  std::optional<Refusal> refusal = CheckRoom(growth);
  Add(growth, 1, total_);
  return refusal;
}

std::optional<Refusal> Petition::CheckStated(const Pod& pod, const Charge& charge) const {
  const auto own = std::ranges::find(charge, Traits::Kind::kPod, [](const auto& entry) { return entry.first.kind; });
  for (const auto& [key, object] : quotas_) {
    const auto& quota = object->body<fb::ResourceQuota>();
    if (!Covers(quota, own->first)) continue;
    std::string missing;
    for (const fb::Amount* hard : Each(quota.hard())) {
      if (const std::string names = ContainersWithout(pod.shape->spec(), View(hard->name())); !names.empty())
        AppendItem(Cat(View(hard->name()), " for: ", names), "; ", missing);
    }
    if (missing.empty()) continue;
    const std::string message = Cat("failed quota: ", object->name(), ": must specify ", missing);
    return Refusal{message, message};
  }
  return std::nullopt;
}

std::optional<Refusal> Petition::CheckRoom(const Charge& wanted) const {
  for (const auto& [key, object] : quotas_) {
    const auto& quota = object->body<fb::ResourceQuota>();
    std::string requested;
    std::string used;
    std::string limited;
    for (const fb::Amount* hard : Each(quota.hard())) {
      const std::string_view name = View(hard->name());
      const Wide more = AmountIn(wanted, quota, name);
      if (more <= 0) continue;
      const Wide in_use = AmountIn(total_, quota, name);
      if (in_use + more <= LimitOf(*hard)) continue;
      AppendItem(Cat(name, "=", Spell(name, more)), ",", requested);
      AppendItem(Cat(name, "=", Spell(name, in_use)), ",", used);
      AppendItem(Cat(name, "=", Spell(name, LimitOf(*hard))), ",", limited);
    }
    if (requested.empty()) continue;
    const std::string start = Cat("exceeded quota: ", object->name(), ", requested: ", requested);
    return Refusal{Cat(start, ", used: ", used, ", limited: ", limited), Cat(start, ", limited: ", limited)};
  }
  return std::nullopt;
}

int64_t Petition::Lacking(const GangId& gang) const {
  const cluster::Group* group = state_.cluster().FindGroup(gang.first);
  const auto newcomers = newcomers_.find(gang);
  const auto brought = brought_groups_.find(gang.first);
  const fb::PodGroup* spec = brought != brought_groups_.end() ? brought->second
                             : group != nullptr               ? SpecOf(state_.catalog(), *group)
                                                : SpecOf(state_.catalog(), cluster::EmptyGroup(gang.first));
  if (spec == nullptr && newcomers != newcomers_.end()) spec = newcomers->second.shape->spec().group()->implied();
  const std::optional<cluster::GroupRules> rules =
      spec == nullptr ? std::nullopt : cluster::RulesOf(*spec, gang.second);
  int64_t lacking = (rules ? rules->min_member : 0) - (newcomers != newcomers_.end() ? newcomers->second.count : 0);
  if (group == nullptr || lacking <= 0) return lacking;
  gang::Credit is_credited(state_.catalog(), *group);
  for (const Pod* pod : MembersWithin(*group, gang.second)) {
    const bool leaves = pod->terminating() || (!released_.empty() && released_.contains("Pod/" + pod->key));
    if (pod->finished() ? is_credited(*pod) : !leaves) --lacking;
  }
  return lacking;
}

// Among those that it has, and those that workloads would make for it.
Charge Petition::LargestMember(const GangId& gang) const {
  Charge largest;
  if (const auto newcomers = newcomers_.find(gang); newcomers != newcomers_.end()) largest = newcomers->second.largest;
  if (const cluster::Group* group = state_.cluster().FindGroup(gang.first)) {
    for (const Pod* pod : MembersWithin(*group, gang.second)) Raise(book_.ChargeOf("Pod/" + pod->key), largest);
  }
  for (const schema::Kind& kind : schema::KnownKinds()) {
    if (kind.body != fb::Body::Workload) continue;
    state_.catalog().ForEach(Cat(kind.kind, "/", namespace_name_, "/"), [&](const StoredObject& workload) {
      const fb::PodSpec& spec = OrEmpty(OrEmpty(workload.body<fb::Workload>().pod_template()).spec());
      const fb::Membership* joins = spec.group();
      if (joins != nullptr &&
          cluster::GroupKey(joins->dialect(), namespace_name_, cluster::RootName(*joins)) == gang.first)
        Raise(ChargeOfSpec(state_.cluster(), spec), largest);
    });
  }
  return largest;
}

// One incomplete gang only waits for pods that can run and end. Several are safe only if all could be completed.
std::optional<Refusal> Petition::CheckGangs() const {
  std::map<GangId, int64_t> incomplete;
  const auto consider = [&](const GangId& gang) {
    if (const int64_t lacking = Lacking(gang); lacking > 0) incomplete.emplace(gang, lacking);
  };
  for (const auto& [gang, newcomers] : newcomers_) consider(gang);
  if (incomplete.empty()) return std::nullopt;
  const GangId asking = incomplete.begin()->first;
  for (const auto& [gang, members] : book_.gangs()) consider(gang);
  if (incomplete.size() < 2) return std::nullopt;

  Charge rest;
  for (const auto& [gang, lacking] : incomplete) Add(LargestMember(gang), lacking, rest);
  const std::optional<Refusal> refusal = CheckRoom(rest);
  if (!refusal) return std::nullopt;
  incomplete.erase(asking);
  return Prefixed(Cat(TitleOf(asking), " and ", TitleOf(incomplete.begin()->first),
                      " would both be incomplete, with no room for the rest of both: "),
                  *refusal);
}

}  // namespace berth::quotas
