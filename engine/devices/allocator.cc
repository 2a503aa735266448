#include "engine/devices/allocator.h"

#include <bit>
#include <map>

#include "schema/base/limits.h"

namespace berth::devices {
namespace {

// Nearly every search ends within this many steps. One that does not begins again, and then looks ahead, which costs
// more at each step and evaluates selectors on devices that kube-scheduler might never have come to.
constexpr int64_t kQuickSteps = 2000;
constexpr auto kMostResults = static_cast<int64_t>(schema::kMaxDevicesInClaim);

// kube-scheduler's errors name an option without its request.
std::string PlaceOf(const Allocator::Ask& ask) {
  const std::string_view name = View(ask.option->spec->name());
  return Cat("claim ", ask.wish->key, ", request ", name.substr(name.find('/') + 1));
}

int64_t CountOf(const Allocator::Ask& ask) {
  return ask.option->spec->all() ? std::ssize(ask.all) : ask.option->spec->count();
}

// Whether each seat can have a device of its own from among its `candidates`, by Kuhn's augmenting paths.
class Matching {
 public:
  explicit Matching(size_t devices) : seats_(devices) {}

  bool Seat(const std::vector<size_t>& candidates) {
    visited_.assign(seats_.size(), false);
    return Augment(candidates);
  }

 private:
  bool Augment(const std::vector<size_t>& candidates) {
    auto found = std::ranges::find_if(candidates, [&](size_t device) { return seats_[device] == nullptr; });
    if (found == candidates.end()) {
      found = std::ranges::find_if(candidates, [&](size_t device) {
        if (visited_[device]) return false;
        visited_[device] = true;
        return Augment(*seats_[device]);
      });
    }
    if (found != candidates.end()) seats_[*found] = &candidates;
    return found != candidates.end();
  }

  std::vector<const std::vector<size_t>*> seats_;
  std::vector<bool> visited_;
};

// The least that requests must draw from counters, whichever of their candidates they get.
class LeastDraws {
 public:
  // The devices are not shareable. False if a counter is then overdrawn.
  bool Add(const std::vector<const Device*>& devices, const std::vector<size_t>& candidates, int64_t count) {
    const Device& first = *devices[candidates.front()];
    if (first.draws.empty()) return true;
    const Shares drawn = Inventory::DrawnBeside(first);
    for (const Share& draw : first.draws) {
      Milli least = draw.amount;
      for (const size_t at : candidates)
        least = std::min(least,
                         devices[at]->slice->pool == first.slice->pool ? AmountOf(devices[at]->draws, draw.name) : 0);
      Milli& sum = sums_[{first.slice->pool->key, draw.name.text()}];
      sum += least * count;
      if (least > 0 && sum + AmountOf(drawn, draw.name) > Inventory::CounterOf(first, draw.name)) return false;
    }
    return true;
  }

 private:
  // By pool and counter.
  std::map<std::pair<std::string_view, std::string_view>, Milli> sums_;
};

}  // namespace

Allocator::Allocator(const DeviceCache& cache, std::span<const Wish> wishes) : cache_(cache) {
  for (const Wish& wish : wishes) {
    for (const std::vector<Option>& options : wish.demand->requests) {
      std::vector<Ask>& asks = requests_.emplace_back();
      for (const Option& option : options)
        asks.push_back({&wish, &option, cache.FindClass(View(option.spec->class_name()))});
    }
  }
}

bool Allocator::Fail(std::string error) {
  error_ = std::move(error);
  return false;
}

Objection Allocator::Select(const Ask& ask, const Device& device) {
  // Nobody would tell berth when such a device is ready.
  if (device.spec->has_binding_conditions()) return {Objection::kBindingConditions};
  std::optional<cel::Device> subject;
  for (const Objection::Kind kind : {Objection::kClassSelector, Objection::kSelector}) {
    const Expressions& selectors = kind == Objection::kSelector ? ask.option->selectors : ask.device_class->selectors;
    for (size_t i = 0; i < selectors.size(); ++i) {
      const absl::StatusOr<bool>& matches = selectors[i]->Matches(device, subject);
      if (!matches.ok()) return {kind, i, &matches.status()};
      if (!*matches) return {kind, i};
    }
  }
  return {};
}

bool Allocator::Selects(const Ask& ask, const Device& device) {
  const Objection objection = Select(ask, device);
  if (objection.error == nullptr) return objection.kind == Objection::kNone;
  const std::string owner = objection.kind == Objection::kSelector ? Cat("claim ", ask.wish->key)
                                                                   : Cat("class ", ask.device_class->object->name());
  return Fail(Cat(owner, ": selector #", objection.index, ": ", objection.error->message()));
}

bool Allocator::IsTaken(const Ask& ask, const Device& device) const {
  if (ask.option->spec->admin_access()) {
    return !device.shareable() && std::ranges::any_of(picks_, [&](const Pick& pick) {
      return pick.device == &device && pick.ask->wish == ask.wish;
    });
  }
  if (device.shareable()) return device.usage->whole > 0;
  return device.usage->in_use() || std::ranges::count(picks_, &device, &Pick::device) > 0;
}

bool Allocator::HasCountersFor(const Device& device) const {
  if (device.draws.empty() || device.usage->in_use()) return true;
  Shares drawn = Inventory::DrawnBeside(device);
  AddShares(device.draws, 1, drawn);
  std::vector<const Device*> counted;
  for (const Pick& pick : picks_) {
    const Device& other = *pick.device;
    if (pick.ask->option->spec->admin_access() || other.slice->pool != device.slice->pool || other.usage->in_use() ||
        std::ranges::count(counted, &other) > 0) {
      continue;
    }
    if (&other == &device) return true;
    counted.push_back(&other);
    for (Share& sum : drawn) sum.amount += AmountOf(other.draws, sum.name);
  }
  return std::ranges::all_of(drawn,
                             [&](const Share& sum) { return sum.amount <= Inventory::CounterOf(device, sum.name); });
}

Objection::Kind Allocator::Admit(const Ask& ask, const Device& device, Shares& consumed) const {
  std::optional<Shares> share = ask.option->ShareOf(device);
  if (!share) return Objection::kCapacity;
  bool tolerated = true;
  cache_.ForEachTaint(device, [&](const fb::Taint& taint) {
    tolerated &= cluster::TolerationOf(ask.option->spec->tolerations(), View(taint.key()), View(taint.value()),
                                       taint.effect()) != nullptr;
  });
  if (!tolerated) return Objection::kTaint;
  if (ask.option->spec->admin_access()) return Objection::kNone;
  for (const Share& wanted : *share) {
    Milli used = AmountOf(device.usage->consumed, wanted.name);
    for (const Pick& pick : picks_) used += pick.device == &device ? AmountOf(pick.consumed, wanted.name) : 0;
    if (used + wanted.amount > AmountOf(device.capacity, wanted.name)) return Objection::kInUse;
  }
  consumed = *std::move(share);
  return HasCountersFor(device) ? Objection::kNone : Objection::kCounters;
}

bool Allocator::MeetsConstraints(const Ask& ask, const Device& device) const {
  for (uint32_t bits = ask.option->constraints & ~(ask.wish == ignored_.first ? ignored_.second : 0); bits != 0;
       bits &= bits - 1) {
    const int index = std::countr_zero(bits);
    const fb::DeviceConstraint& constraint = *ask.wish->demand->spec.constraints()->Get(index);
    const fb::DeviceAttribute* own = device.FindAttribute(View(constraint.attribute()));
    if (own == nullptr) return false;
    for (const Pick& pick : picks_) {
      if (pick.ask->wish != ask.wish || (pick.ask->option->constraints >> index & 1) == 0) continue;
      const fb::DeviceAttribute* other = pick.device->FindAttribute(View(constraint.attribute()));
      const bool same = own->type() == other->type() && View(own->value()) == View(other->value());
      if (same == constraint.distinct()) return false;
      // The other picks agree with this one.
      if (same) break;
    }
  }
  return true;
}

// A selector that cannot be evaluated rules nothing out, so that the search still comes to its error.
bool Allocator::CouldPick(const Ask& ask, const Device& device) const {
  if (IsTaken(ask, device)) return false;
  const Objection objection = Select(ask, device);
  if (objection.kind != Objection::kNone) return objection.error != nullptr;
  Shares consumed;
  return Admit(ask, device, consumed) == Objection::kNone && MeetsConstraints(ask, device);
}

Objection Allocator::ObjectionTo(const Ask& ask, const Device& device) {
  picks_.clear();
  if (const Objection objection = Select(ask, device); objection.kind != Objection::kNone) return objection;
  Shares consumed;
  const Objection::Kind kind = Admit(ask, device, consumed);
  return {(kind == Objection::kNone || kind == Objection::kCounters) && IsTaken(ask, device) ? Objection::kInUse
                                                                                             : kind};
}

bool Allocator::ListAll(Ask& ask) {
  ask.all.clear();
  if (!reach_->flaws.empty()) {
    const Reach::Flaw& flaw = reach_->flaws.front();
    return Fail(Cat(PlaceOf(ask), ": asks for all devices, but resource pool ", flaw.pool->key, " is currently ",
                    flaw.incomplete ? "being updated" : "invalid"));
  }
  for (const Device* device : reach_->devices) {
    if (Selects(ask, *device) && ask.option->ShareOf(*device)) ask.all.push_back(device);
    if (!error_.empty()) return false;
  }
  return true;
}

bool Allocator::CheckSizes() {
  cluster::Wide least = 0;
  for (size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i].empty()) return false;
    int64_t fewest = INT64_MAX;
    for (Ask& ask : requests_[i]) {
      if (ask.option->spec->all() && !ListAll(ask)) return false;
      fewest = std::min(fewest, CountOf(ask));
    }
    least += fewest;
    const Wish* wish = requests_[i].front().wish;
    if (i + 1 < requests_.size() && !requests_[i + 1].empty() && requests_[i + 1].front().wish == wish) continue;
    if (least > kMostResults) {
      return Fail(Cat("claim ", wish->key, ": number of requested devices ", cluster::Saturate(least),
                      " exceeds the claim limit of ", kMostResults));
    }
    least = 0;
  }
  return true;
}

// Whether some request has too few devices that would do, or the requests have too few devices or counters
// between them.
bool Allocator::IsHopeless() const {
  Matching matching(reach_->devices.size());
  LeastDraws draws;
  std::vector<std::vector<size_t>> candidates(requests_.size());
  for (size_t i = 0; i < requests_.size(); ++i) {
    int64_t fewest = INT64_MAX;
    bool competes = true;
    for (const Ask& ask : requests_[i]) {
      std::vector<size_t> suitable;
      for (size_t at = 0; at < reach_->devices.size(); ++at) {
        if (!CouldPick(ask, *reach_->devices[at])) continue;
        suitable.push_back(at);
        competes &= !reach_->devices[at]->shareable() && !ask.option->spec->admin_access();
      }
      if (CountOf(ask) == 0 || std::ssize(suitable) < CountOf(ask)) continue;
      fewest = std::min(fewest, CountOf(ask));
      candidates[i].insert(candidates[i].end(), suitable.begin(), suitable.end());
    }
    if (fewest > kMostResults) return true;
    if (competes && !draws.Add(reach_->devices, candidates[i], fewest)) return true;
    for (int64_t seat = 0; competes && seat < fewest; ++seat) {
      if (!matching.Seat(candidates[i])) return true;
    }
  }
  return false;
}

// False if the search is to end.
bool Allocator::Step() { return error_.empty() && --steps_left_ >= 0; }

bool Allocator::Solve(size_t request) {
  if (request == requests_.size()) return true;
  for (const Ask& ask : requests_[request]) {
    if (!Step()) return false;
    const auto of_claim = std::ranges::count(picks_, ask.wish, [](const Pick& pick) { return pick.ask->wish; });
    if (CountOf(ask) <= 0 || CountOf(ask) > kMostResults - of_claim) continue;
    if (ask.option->spec->all() ? TakeAll(ask, request) : Fill(ask, request, CountOf(ask), 0)) return true;
  }
  return false;
}

bool Allocator::TakeAll(const Ask& ask, size_t request) {
  const size_t before = picks_.size();
  for (const Device* device : ask.all) {
    Shares consumed;
    if (!Step() || IsTaken(ask, *device) || Admit(ask, *device, consumed) != Objection::kNone) break;
    if (!MeetsConstraints(ask, *device)) {
      Fail(Cat(PlaceOf(ask), ": cannot add device ", device->Id(),
               " because a claim constraint would not be satisfied"));
      break;
    }
    picks_.push_back({&ask, device, std::move(consumed)});
  }
  if (picks_.size() == before + ask.all.size() && Solve(request + 1)) return true;
  picks_.resize(before);
  return false;
}

// A request's devices are picked in their order, so that no set of them is tried twice.
bool Allocator::Fill(const Ask& ask, size_t request, int64_t missing, size_t first) {
  if (missing == 0) return Solve(request + 1);
  const std::vector<const Device*>& devices = reach_->devices;
  if (looks_ahead_ && missing > 1) {
    int64_t suitable = 0;
    for (size_t at = first; at < devices.size() && suitable < missing && Step(); ++at)
      suitable += CouldPick(ask, *devices[at]) ? 1 : 0;
    if (suitable < missing) return false;
  }
  for (size_t at = first; at < devices.size() && Step(); ++at) {
    const Device& device = *devices[at];
    for (const Reach::Flaw& flaw : reach_->flaws) {
      if (flaw.pool == device.slice->pool && !flaw.duplicate.empty())
        return Fail(Cat("pool ", flaw.pool->name(), " is invalid: duplicate device name ", flaw.duplicate));
    }
    Shares consumed;
    if (IsTaken(ask, device) || !Selects(ask, device) || Admit(ask, device, consumed) != Objection::kNone ||
        !MeetsConstraints(ask, device)) {
      continue;
    }
    picks_.push_back({&ask, &device, std::move(consumed)});
    if (Fill(ask, request, missing - 1, at + 1)) return true;
    picks_.pop_back();
  }
  return false;
}

Allocator::Outcome Allocator::Search(const Reach& reach, std::pair<const Wish*, uint32_t> ignored) {
  reach_ = &reach;
  ignored_ = ignored;
  picks_.clear();
  error_.clear();
  looks_ahead_ = false;
  steps_left_ = kQuickSteps;
  bool found = CheckSizes() && Solve(0);
  if (!found && error_.empty() && steps_left_ < 0) {
    if (IsHopeless()) return Outcome::kNone;
    looks_ahead_ = true;
    steps_left_ = kMaxSearchSteps - kQuickSteps;
    found = Solve(0);
  }
  if (found) return Outcome::kFound;
  if (!error_.empty()) return Outcome::kError;
  return steps_left_ < 0 ? Outcome::kGaveUp : Outcome::kNone;
}

}  // namespace berth::devices
