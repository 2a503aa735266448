// A status is computed when it is needed, and not stored. One that came with the object, from a dump, is believed by
// preemption alone, and only until one of the budget's pods changes.
#include "engine/controllers/budgets/budget_controller.h"

#include "engine/preemption/budgets.h"

namespace berth::controllers {
namespace {

constexpr std::string_view kBudget = "PodDisruptionBudget";

class BudgetController final : public Controller {
 public:
  using Controller::Controller;

  void Reconcile(const Changes& changes) override {
    if (!with_status_) {
      with_status_.emplace();
      state_.catalog().ForEach(Cat(kBudget, "/"), [&](const StoredObject& budget) { Track(ManifestKeyOf(budget)); });
    }
    changes.ForEachOf(kBudget, [&](std::string_view path) { Track(Cat(kBudget, "/", path)); });
    for (const auto& [key, selector] : *with_status_) {
      // Pods that arrive with the budget are those that its status counts.
      if (!changes.objects.contains(key) && SelectsAny(selector, changes.pods)) DropStatus(key);
    }
    if (!state_.cluster().budgets().empty()) NoteStatuses(changes);
  }

  schema::Json StatusOf(const StoredObject& object) const override {
    if (object->body_type() != fb::Body::PodDisruptionBudget) return {};
    const preemption::BudgetStatus status =
        preemption::ComputeStatus(state_.cluster(), {state_.cluster().symbols(), object});
    schema::Json json = schema::Json::Object({{"currentHealthy", status.current_healthy},
                                              {"desiredHealthy", status.desired_healthy},
                                              {"disruptionsAllowed", status.disruptions_allowed},
                                              {"expectedPods", status.expected_pods}});
    const bool allows = status.disruptions_allowed > 0;
    json["conditions"].Append(Condition("DisruptionAllowed", allows, allows ? "SufficientPods" : "InsufficientPods"));
    return json;
  }

 private:
  // A status follows the budget's pods, and the number of replicas that their workload wants.
  void NoteStatuses(const Changes& changes) {
    const cluster::Shape* last = nullptr;
    const auto note = [&](const cluster::Shape& shape) {
      if (std::exchange(last, &shape) == &shape) return;
      for (const cluster::Selecting* budget : state_.cluster().budgets().Of(shape))
        actions_.StatusChanged(ManifestKeyOf(budget->object));
    };
    for (const state::PodChange& pod : changes.pods) note(*pod.shape);
    for (const std::string& key : changes.objects) {
      const StoredObject* workload = state_.catalog().Find(key);
      if (workload == nullptr) continue;
      const auto& pods = state_.cluster().PodsOwnedBy(workload->uid());
      if (!pods.empty()) note(*(*pods.begin())->shape);
    }
  }

  void Track(const std::string& key) {
    const StoredObject* budget = state_.catalog().Find(key);
    with_status_->erase(key);
    if (budget != nullptr && budget->body<fb::PodDisruptionBudget>().disruptions_allowed()) {
      with_status_->emplace(key, cluster::Selecting(state_.cluster().symbols(), *budget).selector);
    }
  }

  bool SelectsAny(const cluster::PodSelector& selector, const std::vector<state::PodChange>& pods) const {
    return std::ranges::any_of(pods, [&](const state::PodChange& pod) {
      return state_.catalog().Selects(selector, pod.shape->namespace_name, pod.shape->labels);
    });
  }

  void DropStatus(const std::string& key) {
    // An earlier controller of this round may have deleted it.
    const StoredObject* budget = state_.catalog().Find(key);
    if (budget == nullptr) return;
    actions_.Update(*budget, [](fb::BodyUnion& body) {
      body.AsPodDisruptionBudget()->disruptions_allowed.reset();
      body.AsPodDisruptionBudget()->disrupted_pods.clear();
    });
  }

  // The budgets that still have the status that they came with. Found at the first change.
  std::optional<std::map<std::string, cluster::PodSelector>> with_status_;
};

}  // namespace

std::unique_ptr<Controller> MakeBudgetController(Wiring& wiring) {
  return wiring.state.settings().budget_controller ? std::make_unique<BudgetController>(wiring) : nullptr;
}

}  // namespace berth::controllers
