#include "tools/kube/leader/dispatcher.h"

#include <algorithm>
#include <utility>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr int kEffectsInFlight = 16;
constexpr size_t kLongestBacklog = 256;

bool Concerns(const Effect& effect, const ObjectRef& claim) {
  if (effect.claim.namespace_name == claim.namespace_name && effect.claim.name == claim.name) return true;
  return effect.pod.namespace_name == claim.namespace_name &&
         std::ranges::count(effect.volumes, claim.name, &Effect::Volume::claim) > 0;
}

std::string Summary(const Effect& effect) {
  const ObjectRef& object = effect.type == EffectType::kProvision ? effect.claim : effect.pod;
  return Cat(NameOf(effect.type), " of ", object.namespace_name, "/", object.name, " on ", effect.node);
}

}  // namespace

Dispatcher::Dispatcher(Context& context, Inbox& inbox, Pacer& pacer, Events& events, DeviceClaims& claims)
    : context_(context), inbox_(inbox), events_(events), claims_(claims), workers_(context, pacer, kEffectsInFlight) {
  for (const std::string& text : context.settings.extenders) {
    const Json entry = Json::Parse(text).value_or(Json());
    if (!entry.At("bindVerb").text().empty()) binders_.emplace_back(entry, context.connect_extender);
  }
}

void Dispatcher::Observe(const Change& change) {
  if (change.ref.kind == "PersistentVolumeClaim") Wake(change.ref);
  if (change.ref.kind != "Pod") {
    if (change.deleted()) next_audit_ = Instant::min();
  } else if (const auto bind = binds_.find(change.uid); bind != binds_.end() && (change.bound || change.deleted())) {
    closed_.push_back(bind->second);
  }
}

absl::Status Dispatcher::Dispatch(std::vector<Effect> offered) {
  std::vector<std::shared_ptr<Task>> over;
  const auto take_closed = [&] {
    for (const EffectId id : std::exchange(closed_, {})) {
      const auto entry = tasks_.extract(id);
      if (!entry) continue;
      const auto bind = binds_.find(entry.mapped()->errand.effect().uid);
      if (bind != binds_.end() && bind->second == id) binds_.erase(bind);
      over.push_back(entry.mapped());
    }
  };
  take_closed();
  for (Effect& effect : offered) Add(std::move(effect));
  // Effects may also be withdrawn, or date from an earlier term. Reading them all in every turn would cost more than
  // the binds do, so that waits until the numbers differ.
  const Instant now = Clock::now();
  if (tasks_.size() != context_.scheduler.metrics().open_effects || now >= next_audit_) {
    next_audit_ = now + std::chrono::seconds(1);
    BERTH_RETURN_IF_ERROR(Audit());
    take_closed();
  }
  for (const std::shared_ptr<Task>& task : over) Close(*task);

  for (const auto& [id, task] : tasks_) {
    if (task->due > now) continue;
    if (AwaitsRelease(task->errand.effect())) {
      task->due = now + task->backoff.Next();
    } else {
      Start(task);
    }
  }
  return absl::OkStatus();
}

void Dispatcher::Add(Effect effect) {
  std::shared_ptr<Task>& task = tasks_[effect.id];
  if (task != nullptr) return;
  if (effect.type == EffectType::kBind) binds_[effect.uid] = effect.id;
  Binder* const binder = BinderOf(effect);
  task = std::make_shared<Task>(context_, claims_, std::move(effect), binder);
}

absl::Status Dispatcher::Audit() {
  BERTH_ASSIGN_OR_RETURN(std::vector<Effect> open, context_.scheduler.OpenEffects());
  for (const auto& [id, task] : tasks_) {
    if (!std::ranges::binary_search(open, id, {}, &Effect::id)) closed_.push_back(id);
  }
  for (Effect& effect : open) Add(std::move(effect));
  return absl::OkStatus();
}

Instant Dispatcher::due() const {
  Instant first = Instant::max();
  for (const auto& [id, task] : tasks_) first = std::min(first, task->due);
  return first;
}

void Dispatcher::Wake(const ObjectRef& claim) {
  for (const auto& [id, task] : tasks_) {
    if (task->last != Progress::kWaiting || !Concerns(task->errand.effect(), claim)) continue;
    task->backoff.Reset();
    if (task->due != Instant::max()) task->due = Instant::min();
  }
}

void Dispatcher::FreeClaims(const ObjectRef& pod, const std::string& uid, const std::vector<std::string>& claims) {
  for (const std::string& name : claims) {
    const Name claim{pod.namespace_name, name};
    if (claims_.IsHeldOnlyFor(claim, uid) && !IsNeededByABind(claim)) claims_.Release(claim, uid, true);
  }
}

bool Dispatcher::IsNeededByABind(const Name& claim) const {
  return std::ranges::any_of(tasks_, [&](const auto& entry) {
    const Effect& effect = entry.second->errand.effect();
    return effect.pod.namespace_name == claim.first &&
           std::ranges::count(effect.resource_claims, claim.second, &Effect::ResourceClaim::name) > 0;
  });
}

bool Dispatcher::AwaitsRelease(const Effect& effect) const {
  return std::ranges::any_of(effect.resource_claims, [&](const Effect::ResourceClaim& claim) {
    return claims_.IsBeingReleased({effect.pod.namespace_name, claim.name});
  });
}

std::vector<Settlement> Dispatcher::TakeSettlements() {
  for (const Settlement& settlement : settlements_) {
    if (settlement.outcome != Outcome::kSent) closed_.push_back(settlement.id);
  }
  return std::exchange(settlements_, {});
}

bool Dispatcher::saturated() const { return workers_.waiting() >= kLongestBacklog; }

void Dispatcher::Drain(Instant deadline) {
  workers_.DropWaiting();
  workers_.AwaitIdle(deadline);
}

Binder* Dispatcher::BinderOf(const Effect& effect) {
  if (binders_.empty() || effect.type != EffectType::kBind) return nullptr;
  const Json pod = Json::Parse(context_.scheduler.Get(effect.pod).value_or(Object()).json).value_or(Json());
  const auto found = std::ranges::find_if(binders_, [&](const Binder& binder) { return binder.Concerns(pod); });
  return found == binders_.end() ? nullptr : &*found;
}

void Dispatcher::Start(const std::shared_ptr<Task>& task) {
  task->due = Instant::max();
  workers_.Submit([this, task](Client& client) {
    client.OnlyWhile([this, task] { return !task->closed && context_.leading(); });
    inbox_.Post([this, task, progress = task->errand.Attempt(client)] { Finish(*task, progress); });
  });
}

void Dispatcher::Finish(Task& task, const Progress& progress) {
  const Effect& effect = task.errand.effect();
  if (progress.kind == Progress::kDeleted || progress.kind == Progress::kDone) Announce(task);
  if (task.closed) return;
  const bool news = std::exchange(task.last, progress.kind) != progress.kind;
  if (news && !progress.reason.empty()) context_.log(LogLevel::kWarning, Cat(Summary(effect), ": ", progress.reason));
  switch (progress.kind) {
    case Progress::kDone:
      settlements_.push_back({effect.id, Outcome::kDone});
      return;
    case Progress::kRefused:
      settlements_.push_back({effect.id, Outcome::kRefused, progress.reason});
      return;
    case Progress::kDeleted:
    case Progress::kOvertaken:
      return;
    case Progress::kInDoubt:
      if (news) settlements_.push_back({effect.id, Outcome::kSent, progress.reason});
      break;
    case Progress::kFailed:
    case Progress::kWaiting:
      break;
  }
  task.due = Clock::now() + task.backoff.Next();
}

void Dispatcher::Close(Task& task) {
  task.closed = true;
  const Effect& effect = task.errand.effect();
  if (effect.type != EffectType::kBind || task.announced) return;
  if (task.last == Progress::kRefused) {
    // Its allocation would confine the pod to the node that has just refused it.
    for (const Effect::ResourceClaim& used : effect.resource_claims) {
      const Name claim{effect.pod.namespace_name, used.name};
      claims_.Release(claim, effect.uid, !IsNeededByABind(claim));
    }
    return;
  }
  // The watch has closed it, and the Binding's answer may never come.
  const absl::StatusOr<PodStatus> pod = context_.scheduler.GetPodStatus(effect.pod);
  if (pod.ok() && pod->uid == effect.uid && pod->node == effect.node && pod->state >= PodState::kBound) Announce(task);
}

void Dispatcher::Announce(Task& task) {
  if (std::exchange(task.announced, true)) return;
  const Effect& effect = task.errand.effect();
  if (effect.type == EffectType::kBind) {
    events_.Scheduled({{effect.pod, effect.uid}, effect.node});
  } else if (effect.type == EffectType::kEvict) {
    events_.Evicted(effect, context_.scheduler.GetPodStatus(effect.preemptor).value_or(PodStatus()).uid);
  }
}

}  // namespace berth::kube
