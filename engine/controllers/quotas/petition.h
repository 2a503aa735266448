// Judges new objects of one namespace against its quotas. Changes nothing.
#pragma once

#include <optional>

#include "engine/controllers/quotas/books.h"
#include "engine/intake/intake.h"

namespace berth::quotas {

struct Refusal {
  // In Kubernetes' words.
  std::string message;
  // The same without what is in use, so that it stays true for as long as the refusal does.
  std::string lasting;
  // If it is not empty, the refusal lasts until there is room for this, or the group with that key gets a member.
  Charge wanted;
  std::string group;
};

class Petition {
 public:
  Petition(const state::State& state, intake::Intake& intake, std::string_view namespace_name, const Book& book);

  // First come the things that change with the objects to be judged.

  // The stored object goes, or is replaced.
  void Release(const std::string& manifest_key);
  // An object other than a pod is applied: a quota, say, or a template.
  void Bring(const schema::Manifest& manifest);

  // Then each object is asked for. A pod's workload is about to make `planned` like it, this one included. An object
  // that `exists` elsewhere already, as those of a dump do, counts but is never refused.
  std::optional<Refusal> Ask(const schema::Manifest& manifest, size_t planned, bool exists);

  // A stored pod counts for more once the template of one of its claims has been brought.
  std::optional<Refusal> AskAgain(const Pod& pod);

  // Last: refuses to leave a gang with some of its minimum, if it and another such might then wait for each other.
  std::optional<Refusal> CheckGangs() const;

  // Whether there is room for this as well.
  std::optional<Refusal> CheckRoom(const Charge& wanted) const;

 private:
  struct Newcomers {
    int64_t count = 0;
    Charge largest;
    // For a gang without a PodGroup.
    cluster::ShapePtr shape;
  };

  const StoredObject* Find(const std::string& manifest_key) const;
  std::optional<Refusal> CheckStated(const Pod& pod, const Charge& charge) const;
  // How many more members it needs before it can start.
  int64_t Lacking(const GangId& gang) const;
  Charge LargestMember(const GangId& gang) const;

  const state::State& state_;
  intake::Intake& intake_;
  const std::string namespace_name_;
  const Book& book_;
  Charge total_;
  // By manifest key: what has been brought, the quotas, and what the objects that have changed now count as.
  std::map<std::string, StoredObject> brought_;
  std::map<std::string, const StoredObject*> quotas_;
  std::map<std::string, Charge> changed_;
  std::set<std::string> released_;
  // By the group's key.
  std::map<std::string, const fb::PodGroup*> brought_groups_;
  std::map<GangId, Newcomers> newcomers_;
};

}  // namespace berth::quotas
