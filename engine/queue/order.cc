#include "engine/queue/order.h"

#include <absl/container/btree_set.h>

namespace berth::queue {
namespace {

using Less = std::function<bool(const Pod&, const Pod&)>;

class SortedOrder final : public Order {
 public:
  explicit SortedOrder(Less less) : less_(std::move(less)) {}

  void Insert(const Pod& pod) override { pods_.insert(&pod); }
  void Erase(const Pod& pod) override {
    if (First() == &pod) {
      pods_.erase(pods_.begin());
    } else if (pods_.erase(&pod) == 0) {
      // A host's `less` may have changed its mind, or thrown, since the pod went in. Then the lookup misses, so search.
      pods_.erase(std::find(pods_.begin(), pods_.end(), &pod));
    }
  }
  const Pod* First() const override { return pods_.empty() ? nullptr : *pods_.begin(); }
  size_t size() const override { return pods_.size(); }

 private:
  struct Before {
    bool operator()(const Pod* a, const Pod* b) const {
      if (*less) {
        if ((*less)(*a, *b)) return true;
        if ((*less)(*b, *a)) return false;
      } else if (a->priority() != b->priority()) {
        return a->priority() > b->priority();
      }
      return PlaceOf(*a) < PlaceOf(*b);
    }

    const Less* less;
  };

  Less less_;
  absl::btree_set<const Pod*, Before> pods_{Before{&less_}};
};

}  // namespace

std::unique_ptr<Order> MakeSortedOrder(Less less) { return std::make_unique<SortedOrder>(std::move(less)); }

}  // namespace berth::queue
