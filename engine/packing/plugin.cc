// The score works out what a pod would take by class and capacity alone. A request's own selectors and its claim's
// constraints are the allocator's to enforce, and may lead it to other devices of the same node.
#include <cmath>

#include "engine/devices/pod_claims.h"
#include "engine/packing/packing.h"
#include "engine/packing/stock.h"
#include "schema/manifest/names.h"

namespace berth::packing {
namespace {

using cluster::NodeInfo;
using cluster::Slot;
using framework::Context;

// Waste is compared in these steps, so that rounding does not break a tie.
constexpr double kStepsPerDevice = 100'000;
// A node that wastes a twentieth of a device more than the best gets half the score.
constexpr double kStepsToHalveScore = kStepsPerDevice / 20;

// Of putting a pod on a node, or a share on a device. The least is best.
struct Cost {
  auto operator<=>(const Cost&) const = default;

  double added_waste = 0;
  // Among equals the fullest is taken, which keeps the others whole, and keeps pods without devices away from them.
  double left_free = 0;
};

double InSteps(double devices) { return std::round(devices * kStepsPerDevice); }

class Packing final : public framework::Plugin {
 public:
  explicit Packing(const state::State& state) : Plugin({.name = "Packing", .scores = true}), stock_(state) {}

  framework::Status Score(Context& context, const cluster::NodeSet& feasible, framework::Scores& scores) override {
    stock_.Refresh();
    NotePod(context, context.nodes().at(*feasible.begin()));
    Cost best{INFINITY};
    for (const Slot slot : feasible) {
      const Cost& cost = CostOn(context, context.nodes().at(slot));
      if (cost < best) best = cost;
    }
    for (const Slot slot : feasible) {
      const Cost& cost = memos_[slot].cost;
      const double score = 100 * kStepsToHalveScore / (kStepsToHalveScore + (cost.added_waste - best.added_waste));
      scores.Add(slot, cost == best ? 100 : std::min(static_cast<int32_t>(score), 99));
    }
    return {};
  }

  // Each device is ranked for the first request that it could serve.
  void OrderDevices(Context& context, const NodeInfo& node, std::vector<const devices::Device*>& devices) override {
    stock_.Refresh();
    std::vector<const devices::Option*> options;
    for (const devices::Wish& wish : WishesOn(context, node)) {
      for (const std::vector<devices::Option>& request : wish.demand->requests) {
        for (const devices::Option& option : request) options.push_back(&option);
      }
    }
    std::vector<std::pair<Cost, const devices::Device*>> ranked;
    for (const devices::Device* device : devices) {
      const Unit unit = stock_.UnitOf(*device);
      std::optional<Cost> cost;
      for (size_t i = 0; i < options.size() && !cost; ++i) cost = CostOfShare(unit, ShareOf(*options[i], unit));
      ranked.emplace_back(cost.value_or(Cost{INFINITY}), device);
    }
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (size_t i = 0; i < devices.size(); ++i) devices[i] = ranked[i].second;
  }

 private:
  // What has been worked out for a node. `waste` lasts while both stamps do, and `cost` while pods ask the same too.
  struct Memo {
    uint64_t node_stamp = 0;
    uint64_t stock_stamp = 0;
    uint64_t pod_stamp = 0;
    double waste = 0;
    Cost cost;
  };
  struct Choice {
    Cost cost;
    size_t unit;
    int share;
  };

  static std::span<const devices::Wish> WishesOn(Context& context, const NodeInfo& node) {
    devices::PodClaims* claims = context.device_claims();
    if (claims == nullptr || !claims->rejection().empty()) return {};
    return claims->WishesOn(node);
  }

  void NotePod(Context& context, const NodeInfo& any_node) {
    std::vector<uint64_t> asks = {context.shape().requests.taken.size()};
    for (const auto& [resource, amount] : context.shape().requests.taken) {
      asks.insert(asks.end(), {resource.id(), static_cast<uint64_t>(amount)});
    }
    for (const devices::Wish& wish : WishesOn(context, any_node)) asks.push_back(wish.demand->id);
    if (asks != last_asks_) ++pod_stamp_;
    last_asks_ = std::move(asks);
    memos_.resize(context.nodes().stride());
  }

  const Cost& CostOn(Context& context, const NodeInfo& node) {
    Memo& memo = memos_[node.slot];
    const uint64_t stock_stamp = stock_.StampOf(node.slot);
    if (memo.node_stamp != node.stamp || memo.stock_stamp != stock_stamp) {
      memo = {node.stamp, stock_stamp, 0, Assess(context, node, stock_.UnitsOn(node), nullptr).first};
    }
    if (memo.pod_stamp == pod_stamp_) return memo.cost;
    units_ = stock_.UnitsOn(node);
    if (!units_.empty()) {
      for (const devices::Wish& wish : WishesOn(context, node)) TakeDevices(*wish.demand);
    }
    const auto [waste, free] = Assess(context, node, units_, &context.shape().requests);
    memo.cost = {InSteps(waste - memo.waste), InSteps(free)};
    memo.pod_stamp = pod_stamp_;
    return memo.cost;
  }

  // The node's waste and its free devices, if it has `units` and gives out `requests` too.
  std::pair<double, double> Assess(const Context& context, const NodeInfo& node, const std::vector<Unit>& units,
                                   const cluster::Requests* requests) {
    const auto spare = [&](const NodeInfo::Resource& resource) {
      const int64_t taken = requests != nullptr ? requests->Of(resource.name) : 0;
      return static_cast<double>(
          static_cast<int64_t>(std::max<cluster::Wide>(resource.allocatable - resource.requested - taken, 0)));
    };
    const cluster::ResourceNames& names = context.cluster.names();
    const Spare bare{spare(node.resource(names.cpu)), spare(node.resource(names.memory))};
    double waste = 0;
    double free = 0;
    for (const NodeInfo::Resource& resource : node.resources) {
      if (resource.name == names.cpu || resource.name == names.memory || resource.name == names.pods ||
          resource.allocatable == 0 || !schema::IsExtendedResource(resource.name.text())) {
        continue;
      }
      // Some are counted in devices and some in megabytes, so the unit is what one pod takes.
      const Waste& model = stock_.WasteOf(resource.name.text());
      const double left = spare(resource);
      waste += model.OfNode({bare.cpu, bare.memory, left, left}) / model.mean_size();
      free += left / model.mean_size();
    }
    for (auto first = units.begin(), unit = first; first != units.end(); first = unit) {
      const Waste& model = stock_.WasteOf(*first);
      Spare of_sort = bare;
      int64_t thousandths = 0;
      for (; unit != units.end() && unit->sort == first->sort; ++unit) {
        waste += model.OfDevice(unit->free);
        thousandths += unit->free;
        of_sort.whole_devices += unit->free == kWhole ? 1 : 0;
      }
      of_sort.devices = static_cast<double>(thousandths) / kWhole;
      waste += model.OfNode(of_sort);
      free += of_sort.devices;
    }
    return {waste, free};
  }

  static std::optional<int> ShareOf(const devices::Option& option, const Unit& unit) {
    if (option.spec->admin_access() || !unit.IsIn(View(option.spec->class_name()))) return std::nullopt;
    return unit.ShareFor(option);
  }

  // Nothing if it does not fit.
  std::optional<Cost> CostOfShare(const Unit& unit, std::optional<int> share) {
    if (!share || *share > unit.free) return std::nullopt;
    const Waste& model = stock_.WasteOf(unit);
    const int left = unit.free - *share;
    return Cost{InSteps(model.OfDevice(left) - model.OfDevice(unit.free)), static_cast<double>(left)};
  }

  // These two take from `units_`.

  void TakeDevices(const devices::Demand& demand) {
    for (const std::vector<devices::Option>& options : demand.requests) {
      for (const devices::Option& option : options) {
        if (TryToTake(option)) break;
      }
    }
  }

  bool TryToTake(const devices::Option& option) {
    choices_.clear();
    std::optional<int> share;
    for (size_t i = 0; i < units_.size(); ++i) {
      if (i == 0 || units_[i].sort != units_[i - 1].sort) share = ShareOf(option, units_[i]);
      if (const std::optional<Cost> cost = CostOfShare(units_[i], share)) choices_.push_back({*cost, i, *share});
    }
    const int64_t count = option.spec->all() ? std::ssize(choices_) : option.spec->count();
    if (count <= 0 || count > std::ssize(choices_)) return false;
    for (int64_t taken = 0; taken < count; ++taken) {
      const auto best = std::min_element(choices_.begin(), choices_.end(),
                                         [](const Choice& a, const Choice& b) { return a.cost < b.cost; });
      units_[best->unit].free -= best->share;
      choices_.erase(best);
    }
    return true;
  }

  Stock stock_;
  // By slot.
  std::vector<Memo> memos_;
  // What the last pod asked for. The stamp changes when that does.
  std::vector<uint64_t> last_asks_;
  uint64_t pod_stamp_ = 0;
  // Kept between nodes only for their memory.
  std::vector<Unit> units_;
  std::vector<Choice> choices_;
};

}  // namespace

std::unique_ptr<framework::Plugin> MakePlugin(const state::State& state) { return std::make_unique<Packing>(state); }

}  // namespace berth::packing
