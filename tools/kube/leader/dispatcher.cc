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

Dispatcher::Dispatcher(Context& context, Inbox& inbox, Pacer& pacer, Events& events)
    : context_(context), inbox_(inbox), events_(events), workers_(context, pacer, kEffectsInFlight) {
  for (const std::string& text : context.settings.extenders) {
    const Json entry = Json::Parse(text).value_or(Json());
    if (!entry.At("bindVerb").text().empty()) binders_.emplace_back(entry, context.connect_extender);
  }
}

// Reads all open effects, and not Step's new ones, to notice those that were withdrawn or date from an earlier term.
absl::Status Dispatcher::Dispatch() {
  BERTH_ASSIGN_OR_RETURN(std::vector<Effect> open, context_.scheduler.OpenEffects());
  std::map<EffectId, std::shared_ptr<Task>> closed = std::exchange(tasks_, {});
  const Instant now = Clock::now();
  for (Effect& effect : open) {
    const EffectId id = effect.id;
    tasks_.insert(closed.extract(id));
    std::shared_ptr<Task>& task = tasks_[id];
    if (task == nullptr) {
      Binder* const binder = BinderOf(effect);
      task = std::make_shared<Task>(context_, std::move(effect), binder);
    }
    if (task->due <= now) Start(task);
  }
  for (const auto& [id, task] : closed) Close(*task);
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

std::vector<Settlement> Dispatcher::TakeSettlements() { return std::exchange(settlements_, {}); }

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
