// What is promised to a pod together with a node. Gangs, preemption and explain pass a Reservation around without
// knowing what is in it; each kind of promise has a Ledger that does know.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "engine/cluster/events.h"
#include "engine/cluster/index/symbol.h"
#include "schema/flat.h"

namespace berth::cluster {

struct Pod;
struct Shape;

struct Promise {
  bool operator==(const Promise&) const = default;

  fb::PromiseKind kind;
  // The name of one of the pod's claims.
  std::string claim;
  // What the claim is to get. Empty if that has yet to be made. Only its kind's Ledger knows what is in it.
  std::string target;
};

using Reservation = std::vector<Promise>;

// Keeps track of one kind of promise, so that filters do not offer the same thing twice. Only Cluster calls it: for a
// record that is replayed, or for a Trial, which undoes its calls.
class Ledger {
 public:
  virtual ~Ledger() = default;

  // The kind of object that `Promise::claim` names.
  virtual std::string_view claim_kind() const = 0;
  // The event that a pod waits for when a filter of this kind has rejected it.
  virtual Events event() const = 0;
  // Visits the claims that may have gained something since `target` changed or was released.
  virtual void ForEachClaimHelped(std::string_view target,
                                  absl::FunctionRef<void(std::string_view key)> visit) const = 0;
  // Whether two pods of this shape can need different promises, so that neither may stand for the other.
  virtual bool TellsApart(const Shape& shape) const = 0;
  // Whether giving the pod its promise breaks what is held for a nominee, who may be that same pod.
  virtual bool Clash(const Pod& pod, const Promise& promise, const Pod& nominee, const Promise& held) const = 0;

 private:
  friend class Cluster;

  // Each Hold is undone by one Release of the same promise, which stays at its address until then.
  virtual void Hold(const Pod& pod, const Promise& promise, const Symbol& node) = 0;
  virtual void Release(const Pod& pod, const Promise& promise) = 0;
  // A pod with device claims has come or is going. An update is both.
  virtual void PodLinked(const Pod& /*pod*/, bool /*linked*/) {}
  // A trial has taken the pod off the node that it is assumed or bound on, as if it had gone; or has put it back.
  virtual void PodLifted(const Pod& /*pod*/, bool /*lifted*/) {}
  // An object of the catalog has come, changed or is going. Returns the events that this means for waiting pods.
  virtual Events ObjectChanged(const StoredObject& object, bool removed) = 0;
};

}  // namespace berth::cluster
