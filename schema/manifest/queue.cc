// Every dialect of queue, into one table.
#include <algorithm>
#include <map>

#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/manifest/bodies.h"

namespace berth::schema {
namespace {

constexpr int64_t kThousandths = 1000;

int64_t SumOfQuotas(int64_t a, int64_t b) { return a > INT64_MAX - b ? INT64_MAX : a + b; }

class QueueReader {
 public:
  QueueReader(Mapper& mapper, fb::QueueT& queue) : mapper_(mapper), checker_(mapper.checker()), queue_(queue) {}

  void Read(std::string_view kind, const Value& manifest) {
    const Value& spec = manifest["spec"];
    if (kind.starts_with("ElasticQuota.")) {
      ReadElasticQuota(spec);
    } else if (kind == "Queue.scheduling.volcano.sh") {
      ReadVolcano(spec, manifest["status"]);
    } else if (kind == "Queue.scheduling.run.ai") {
      ReadKai(spec);
    } else if (kind.starts_with("ClusterQueue.")) {
      ReadClusterQueue(spec);
    } else if (kind.starts_with("Cohort.")) {
      ReadCohort(spec);
    } else {
      ReadLocalQueue(manifest);
    }
    for (auto& [resource, quota] : quotas_) {
      quota.resource = resource;
      queue_.quotas.push_back(std::make_unique<fb::QueueQuotaT>(std::move(quota)));
    }
  }

 private:
  void NotHonoured(const Value& field, std::string_view instead = {}) {
    checker_.Warn(field, Cat("is not honoured", instead.empty() ? "" : ": ", instead));
  }

  // The mapping, with a warning for each other member that says anything.
  const Value& Honouring(const Value& mapping, std::string_view fields) {
    for (const Value& member : checker_.Mapping(mapping)) {
      if (IsOneOf(member.key, fields)) continue;
      if (const std::string hint = Suggestion(member.key, fields); !hint.empty()) {
        checker_.NoteNearMiss(member, hint);
      } else if (member.size > 0 || (!member.text.empty() && member.text != "0")) {
        NotHonoured(member);
      }
    }
    return checker_.Mapping(mapping);
  }

  // For a field that an API server fills in, and of which berth does what one value says.
  void HonouringOnly(const Value& field, std::string_view value, std::string_view instead) {
    if (!field.is_null() && field.text != value) NotHonoured(field, instead);
  }

  // `path` leads to the lower of the two.
  void CheckAtMost(const Value& spec, std::string_view path, std::string_view resource, int64_t amount,
                   std::optional<int64_t> most, std::string_view bound) {
    if (most && amount > *most) checker_.Fail(spec, path, Cat(resource, " must not be more than in ", bound));
  }

  void ReadElasticQuota(const Value& from) {
    queue_.kind = fb::QueueKind::ElasticQuota;
    const Value& spec = Honouring(from, "min max");
    for (const auto& amount : mapper_.ReadAmounts(spec["max"])) quotas_[amount->name].limit = amount->value;
    for (const auto& amount : mapper_.ReadAmounts(spec["min"])) {
      quotas_[amount->name].nominal = amount->value;
      CheckAtMost(spec, "min", amount->name, amount->value, quotas_[amount->name].limit, "max");
    }
  }

  void ReadVolcano(const Value& from, const Value& status) {
    queue_.kind = fb::QueueKind::Volcano;
    const Value& spec =
        Honouring(from, "weight capability deserved guarantee reclaimable parent state dequeueStrategy");
    HonouringOnly(spec["dequeueStrategy"], "traverse", "a pod that does not fit lets the next one by");
    queue_.parent = checker_.Name(spec["parent"], kPathSegment);
    // Volcano takes 0 for the default.
    queue_.weight = std::max<int64_t>(checker_.Integer(spec["weight"], 0).value_or(1), 1) * kThousandths;
    queue_.reclaimable = checker_.Boolean(spec["reclaimable"]).value_or(true);
    queue_.closed = IsOneOf(spec["state"].text, "Closed Closing") || IsOneOf(status["state"].text, "Closed Closing");
    for (const auto& amount : mapper_.ReadAmounts(spec["capability"])) quotas_[amount->name].limit = amount->value;
    for (const auto& amount : mapper_.ReadAmounts(spec["deserved"])) {
      quotas_[amount->name].nominal = amount->value;
      CheckAtMost(spec, "deserved", amount->name, amount->value, quotas_[amount->name].limit, "capability");
    }
    for (const auto& amount : mapper_.ReadAmounts(Honouring(spec["guarantee"], "resource")["resource"])) {
      fb::QueueQuotaT& quota = quotas_[amount->name];
      quota.reserved = amount->value;
      CheckAtMost(spec, "guarantee.resource", amount->name, amount->value, quota.nominal, "deserved");
      CheckAtMost(spec, "guarantee.resource", amount->name, amount->value, quota.limit, "capability");
    }
  }

  // KAI's amounts are plain numbers. -1 is unlimited, and one that is left out is 0.
  int64_t KaiAmount(const Value& value, int64_t unit, bool may_be_unlimited = true) {
    if (value.is_null() || (may_be_unlimited && value.text == "-1")) return value.is_null() ? 0 : INT64_MAX;
    if (value.text.starts_with('-')) {
      checker_.Fail(value,
                    may_be_unlimited ? "must be -1, for unlimited, or else not negative" : "must not be negative");
      return 0;
    }
    if (value.is_string()) checker_.Fail(value, "must be a number, without a unit");
    const int64_t thousandths = checker_.Amount(value, true).value_or(Quantity()).value;
    const int64_t whole = thousandths / kThousandths;
    return whole >= INT64_MAX / unit ? INT64_MAX : whole * unit + thousandths % kThousandths * unit / kThousandths;
  }

  void ReadKai(const Value& from) {
    queue_.kind = fb::QueueKind::Kai;
    const Value& spec = Honouring(from, "displayName parentQueue resources reclaimMinRuntime preemptMinRuntime");
    queue_.parent = checker_.Name(spec["parentQueue"], kPathSegment);
    queue_.reclaim_min_runtime_ms = checker_.DurationMs(spec["reclaimMinRuntime"]);
    queue_.preempt_min_runtime_ms = checker_.DurationMs(spec["preemptMinRuntime"]);
    const Value& resources = Honouring(spec["resources"], "cpu memory gpu");
    for (const std::string_view name : {"cpu", "memory", "gpu"}) {
      const Value& given = Honouring(resources[name], "quota limit overQuotaWeight");
      const int64_t unit = name == "memory" ? 1'000'000 : 1;
      const int64_t nominal = KaiAmount(given["quota"], unit);
      // A limit of 0 allows nothing beyond the quota.
      const int64_t limit = KaiAmount(given["limit"], unit);
      fb::QueueQuotaT& quota = quotas_[name == "gpu" ? "nvidia.com/gpu" : std::string(name)];
      quota.limit = limit == 0 ? nominal : limit;
      quota.nominal = std::min(nominal, *quota.limit);
      quota.weight = KaiAmount(given["overQuotaWeight"], kThousandths, false);
      if (quota.limit == 0 && name != "gpu") {
        checker_.Warn(spec, Cat("resources.", name, " has no quota and no limit, so no pod that requests ", name,
                                " can start; -1 is unlimited"));
      }
    }
  }

  void ReadClusterQueue(const Value& from) {
    queue_.kind = fb::QueueKind::ClusterQueue;
    const Value& spec = Honouring(from,
                                  "cohortName cohort resourceGroups fairSharing namespaceSelector preemption "
                                  "queueingStrategy stopPolicy flavorFungibility");
    queue_.parent = checker_.Name(spec[spec["cohortName"].is_null() ? "cohort" : "cohortName"], kPathSegment);
    HonouringOnly(spec["queueingStrategy"], "BestEffortFIFO", "a pod that does not fit lets the next one by");
    if (ReadResourceGroups(spec) && !spec["flavorFungibility"].is_null()) NotHonoured(spec["flavorFungibility"]);
    ReadStopPolicy(spec);
    if (checker_.Mapping(spec["namespaceSelector"]).size > 0) {
      queue_.namespace_selector = std::make_unique<fb::LabelSelectorT>();
      mapper_.Read("LabelSelector", spec["namespaceSelector"], *queue_.namespace_selector);
    }
    const Value& preemption =
        Honouring(spec["preemption"], "reclaimWithinCohort withinClusterQueue borrowWithinCohort");
    const std::string_view reclaim = checker_.Choice(preemption["reclaimWithinCohort"], "Never LowerPriority Any");
    queue_.reclaims = reclaim == "Any"             ? fb::ReclaimFrom::Any
                      : reclaim == "LowerPriority" ? fb::ReclaimFrom::LowerPriority
                                                   : fb::ReclaimFrom::Nobody;
    const Value& within = preemption["withinClusterQueue"];
    queue_.preempts = checker_.Choice(within, "Never LowerPriority LowerOrNewerEqualPriority").starts_with("Lower");
    if (queue_.preempts) HonouringOnly(within, "LowerPriority", "only pods of lower priority are preempted");
    HonouringOnly(Honouring(preemption["borrowWithinCohort"], "policy")["policy"], "Never",
                  "a queue takes room back only while it stays within its share");
  }

  void ReadCohort(const Value& from) {
    queue_.kind = fb::QueueKind::Cohort;
    const Value& spec = Honouring(from, "parentName parent resourceGroups fairSharing");
    queue_.parent = checker_.Name(spec[spec["parentName"].is_null() ? "parent" : "parentName"], kPathSegment);
    ReadResourceGroups(spec);
  }

  void ReadLocalQueue(const Value& manifest) {
    queue_.kind = fb::QueueKind::LocalQueue;
    ReadStopPolicy(Honouring(manifest["spec"], "clusterQueue stopPolicy"));
    queue_.parent = checker_.Name(checker_.Require(manifest, "spec.clusterQueue"), kPathSegment);
  }

  void ReadStopPolicy(const Value& spec) {
    const std::string_view policy = checker_.Choice(spec["stopPolicy"], "None Hold HoldAndDrain");
    queue_.closed = policy.starts_with("Hold");
    if (queue_.closed) HonouringOnly(spec["stopPolicy"], "Hold", "no pod starts, and those that run are left to end");
  }

  // Reads the weight too. Returns whether there is a choice of flavors.
  bool ReadResourceGroups(const Value& spec) {
    if (const auto weight = checker_.Amount(Honouring(spec["fairSharing"], "weight")["weight"], true))
      queue_.weight = weight->value;
    bool has_choice = false;
    for (const Value& group : checker_.List(spec["resourceGroups"])) {
      const Value& flavors = checker_.List(Honouring(group, "coveredResources flavors")["flavors"]);
      has_choice |= flavors.size > 1;
      if (flavors.size > 1) {
        checker_.Warn(flavors,
                      "the choice among several flavors is not honoured: their quotas are added up, and a pod may go "
                      "to any node");
      }
      for (const Value& flavor : flavors) {
        for (const Value& resource : checker_.List(Honouring(flavor, "name resources")["resources"]))
          AddFlavorQuota(checker_.Text(flavor["name"]), resource);
      }
    }
    return has_choice;
  }

  void AddFlavorQuota(std::string_view flavor, const Value& resource) {
    const Value& fields = Honouring(resource, "name nominalQuota borrowingLimit lendingLimit");
    const std::string_view name = checker_.Name(checker_.Require(resource, "name"), kLabelKey);
    const auto amount = [&](const Value& value) -> std::optional<int64_t> {
      const std::optional<Quantity> quantity = checker_.Amount(value, name == "cpu");
      return quantity ? std::optional(quantity->value) : std::nullopt;
    };
    const int64_t nominal = amount(checker_.Require(resource, "nominalQuota")).value_or(0);
    const std::optional<int64_t> borrowing = amount(fields["borrowingLimit"]);
    const std::optional<int64_t> lending = amount(fields["lendingLimit"]);
    if (lending > nominal && queue_.kind == fb::QueueKind::ClusterQueue)
      checker_.Fail(fields["lendingLimit"], "must not be more than nominalQuota");
    fb::QueueQuotaT& quota = quotas_[std::string(name)];
    if (!quota.nominal) quota.flavor = flavor;
    const int64_t before = quota.nominal.value_or(0);
    if (borrowing && (!quota.nominal || quota.borrowing_limit)) {
      quota.borrowing_limit = SumOfQuotas(quota.borrowing_limit.value_or(0), *borrowing);
    } else {
      quota.borrowing_limit.reset();
    }
    if (lending || quota.lending_limit)
      quota.lending_limit = SumOfQuotas(quota.lending_limit.value_or(before), lending.value_or(nominal));
    quota.nominal = SumOfQuotas(before, nominal);
  }

  Mapper& mapper_;
  Checker& checker_;
  fb::QueueT& queue_;
  std::map<std::string, fb::QueueQuotaT> quotas_;
};

}  // namespace

void ReadQueue(std::string_view kind, const Value& manifest, Mapper& mapper, fb::QueueT& queue) {
  QueueReader(mapper, queue).Read(kind, manifest);
}

}  // namespace berth::schema
