// How controllers take part in a pod's transitions, without the lifecycle knowing any of them.
#pragma once

#include <string>

#include "engine/cluster/pod.h"

namespace berth::lifecycle {

using cluster::Pod;

class PodObserver {
 public:
  // Its phase has just become Succeeded or Failed.
  virtual void AfterFinishing(const Pod& /*pod*/) {}
  // The pod still has all its records.
  virtual void BeforeRemoval(const Pod& /*pod*/) {}
  // `pod` is a copy of its key and its own record.
  virtual void AfterRemoval(const Pod& /*pod*/) {}
  // The evict effect is still open.
  virtual void EvictionRefused(const Pod& /*pod*/, fb::EvictReason /*reason*/) {}

 protected:
  ~PodObserver() = default;
};

// Keeps one kind of promise for assumed pods. cluster::Ledger is its counterpart while a decision is being found.
class Provider {
 public:
  // Asks for whatever the promise still lacks. Returns whether the pod's bind can be offered.
  virtual bool Prepare(const Pod& pod, const cluster::Promise& promise) = 0;
  // The bind is done, so what was promised is the claim's for good.
  virtual void Fulfil(const Pod& pod, const cluster::Promise& promise) = 0;
  // The pod is about to be assumed no longer, whether it was bound or not.
  virtual void Withdraw(const Pod& pod, const cluster::Promise& promise) = 0;
  // The claim of a pending pod is to give up what it has: see Plugin::Reclaim.
  virtual void Revoke(const Pod& /*pod*/, const cluster::Promise& /*promise*/) {}

  // Whether the claim by now has something that only this node can reach.
  virtual bool TiesToNode(const Pod& pod, const cluster::Promise& promise) const = 0;
  // What the bind is waiting for, as a sentence; or empty.
  virtual std::string WaitOf(const Pod& pod, const cluster::Promise& promise) const = 0;

 protected:
  ~Provider() = default;
};

}  // namespace berth::lifecycle
