#include "schema/manifest/devices.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

// Kubernetes' own limits.
constexpr size_t kMaxDevicesInSlice = 128;
constexpr size_t kMaxOptionsInRequest = 8;
constexpr size_t kMaxDeviceListItems = 32;
constexpr size_t kMaxCountersInSet = 256;
constexpr size_t kMaxAttributeBytes = 64;

template <typename Native>
using Tables = std::vector<std::unique_ptr<Native>>;

template <typename Native>
Native& AddTable(Tables<Native>& tables) {
  return *tables.emplace_back(std::make_unique<Native>());
}

bool IsDriverName(std::string_view name) {
  return name.size() <= 63 &&
         (kDnsSubdomain.accepts(name) || kDnsSubdomain.accepts(absl::AsciiStrToLower(ToAbsl(name))));
}

bool IsPoolName(std::string_view name) {
  if (name.size() > kMaxNameBytes) return false;
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    if (!kDnsSubdomain.accepts(name.substr(0, slash))) return false;
    name.remove_prefix(slash + 1);
  }
  return kDnsSubdomain.accepts(name);
}

bool IsAttributeName(std::string_view name) {
  if (const size_t slash = name.find('/'); slash != std::string_view::npos) {
    if (!IsDriverName(name.substr(0, slash))) return false;
    name.remove_prefix(slash + 1);
  }
  return !name.empty() && name.size() <= 32 && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool IsFullAttributeName(std::string_view name) {
  return name.find('/') != std::string_view::npos && IsAttributeName(name);
}

constexpr NameForm kDriverName = {IsDriverName, "a DNS subdomain of at most 63 bytes"};
constexpr NameForm kPoolName = {IsPoolName, "one or more DNS subdomains, separated by slashes"};
constexpr NameForm kAttributeName = {IsAttributeName, "a C identifier of at most 32 bytes, with or without domain/"};
constexpr NameForm kFullAttributeName = {IsFullAttributeName, "an attribute with its domain, as in example.com/numa"};

class DeviceReader {
 public:
  explicit DeviceReader(Mapper& mapper) : mapper_(mapper), checker_(mapper.checker()) {}

  // False if berth cannot read that version.
  bool UseVersion(std::string_view api_version, const Value& manifest) {
    const std::string_view version = api_version.substr(api_version.find('/') + 1);
    early_ = IsOneOf(version, "v1beta1 v1alpha3");
    if (!early_ && !IsOneOf(version, "v1 v1beta2"))
      checker_.Fail(manifest, "apiVersion", Cat(Quote(api_version), " is not served; use resource.k8s.io/v1"));
    return checker_.ok();
  }

  void ReadClass(const Value& from, fb::DeviceClassT& into) {
    const Value& spec = Fields(from, "selectors config extendedResourceName");
    into.selectors = Selectors(spec);
    ReadConfig(spec, nullptr, into.config);
    into.extended_resource_name = checker_.Name(spec["extendedResourceName"], kLabelKey);
    if (!into.extended_resource_name.empty() && !IsExtendedResource(into.extended_resource_name))
      checker_.Fail(spec["extendedResourceName"], "must be an extended resource, as in example.com/gpu");
  }

  void ReadSlice(const Value& from, fb::ResourceSliceT& into) {
    const Value& spec =
        Fields(from, "driver pool nodeName nodeSelector allNodes perDeviceNodeSelection devices sharedCounters");
    into.driver = Required(from, "driver", kDriverName);
    const Value& pool = Fields(checker_.Require(from, "pool"), "name generation resourceSliceCount");
    if (!checker_.ok()) return;
    into.pool = Required(pool, "name", kPoolName);
    into.generation = checker_.Integer(pool["generation"], 0, INT64_MAX).value_or(0);
    into.slice_count = checker_.Integer(checker_.Require(pool, "resourceSliceCount"), 1, INT64_MAX).value_or(1);
    into.per_device_node_selection = Flag(spec["perDeviceNodeSelection"]);
    if (ReadReach(spec, into) + (into.per_device_node_selection ? 1 : 0) != 1)
      checker_.Fail(spec, "needs exactly one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
    ReadCounterSets(spec["sharedCounters"], "name", into.shared_counters);
    for (const Value& device : Items(spec["devices"], kMaxDevicesInSlice)) {
      ReadDevice(device, into.per_device_node_selection, AddTable(into.devices));
      CheckLastIsUnique(into.devices, device);
    }
  }

  void ReadClaimSpec(const Value& from, fb::DeviceDemandT& demand, Tables<fb::DeviceConfigT>& config) {
    const Value& devices = Fields(Fields(from, "devices")["devices"], "requests constraints config");
    for (const Value& request : Items(devices["requests"], kMaxDevicesInClaim)) {
      ReadRequest(request, AddTable(demand.requests));
      CheckLastIsUnique(demand.requests, request);
    }
    for (const Value& item : Items(devices["constraints"], kMaxConstraintsInClaim)) {
      Fields(item, "requests matchAttribute distinctAttribute");
      fb::DeviceConstraintT& constraint = AddTable(demand.constraints);
      constraint.requests = RequestNames(item, demand);
      constraint.distinct = !item["distinctAttribute"].is_null();
      if (constraint.distinct && !item["matchAttribute"].is_null())
        checker_.Fail(item["distinctAttribute"], "cannot be set beside matchAttribute");
      constraint.attribute =
          Required(item, constraint.distinct ? "distinctAttribute" : "matchAttribute", kFullAttributeName);
    }
    ReadConfig(devices, &demand, config);
  }

  void ReadClaimStatus(const Value& status, fb::ResourceClaimT& into) {
    for (const Value& item : Items(status["reservedFor"], kMaxConsumersOfClaim)) {
      fb::ClaimConsumerT& consumer = AddTable(into.reserved_for);
      consumer.api_group = checker_.Text(item["apiGroup"]);
      consumer.resource = Required(item, "resource", kPathSegment);
      consumer.name = Required(item, "name", kPathSegment);
      consumer.uid = Required(item, "uid", kPathSegment);
    }
    if (!checker_.Is(status["allocation"], Value::Type::kObject)) {
      if (!into.reserved_for.empty()) checker_.Fail(status["reservedFor"], "needs an allocation beside it");
      return;
    }
    into.allocation = std::make_unique<fb::DeviceAllocationT>();
    const Value& devices = status["allocation"]["devices"];
    for (const Value& item : Items(devices["results"], kMaxDevicesInClaim)) {
      fb::DeviceResultT& result = AddTable(into.allocation->results);
      result.request = checker_.Text(checker_.Require(item, "request"));
      result.driver = Required(item, "driver", kDriverName);
      result.pool = Required(item, "pool", kPoolName);
      result.device = Required(item, "device", kDnsLabel);
      result.admin_access = Flag(item["adminAccess"]);
      result.share_id = checker_.Text(item["shareID"]);
      ReadQuantities(item["consumedCapacity"], kAttributeName, kMaxDeviceListItems, result.consumed_capacity);
      ReadTolerations(item, result.tolerations);
    }
    if (checker_.List(devices["config"]).size > 0) into.allocation->config_json = JsonOf(devices["config"]);
    into.allocation->node_selector = NodeSelector(status["allocation"]["nodeSelector"]);
  }

  void ReadTaintRule(const Value& from, fb::DeviceTaintRuleT& into) {
    const Value& selector = Fields(Fields(from, "deviceSelector taint")["deviceSelector"], "driver pool device");
    for (const std::string_view dropped : {"deviceClassName", "selectors"}) {
      if (!selector[dropped].is_null())
        checker_.FailKey(selector[dropped], "was dropped in Kubernetes 1.35; select by driver, pool and device");
    }
    into.selects = selector.is_object();
    into.driver = checker_.Name(selector["driver"], kDriverName);
    into.pool = checker_.Name(selector["pool"], kPoolName);
    into.device = checker_.Name(selector["device"], kDnsLabel);
    into.taint = std::make_unique<fb::TaintT>();
    ReadTaint(checker_.Require(from, "taint"), *into.taint);
  }

 private:
  // A mapping that may have these fields.
  const Value& Fields(const Value& value, std::string_view fields) {
    const Value& mapping = checker_.Mapping(value);
    for (const Value& member : mapping) {
      if (IsOneOf(member.key, fields)) continue;
      const std::string hint = Suggestion(member.key, fields);
      hint.empty() ? checker_.WarnUnknownField(member, "") : checker_.NoteNearMiss(member, hint);
    }
    return mapping;
  }

  const Value& AtMost(const Value& collection, size_t most) {
    if (collection.size > most) checker_.Fail(collection, Cat("has more than the limit of ", most, " items"));
    return checker_.ok() ? collection : kAbsentValue;
  }
  const Value& Items(const Value& list, size_t most) { return AtMost(checker_.List(list), most); }

  std::string_view Required(const Value& parent, std::string_view field, const NameForm& form) {
    return checker_.Name(checker_.Require(parent, field), form);
  }
  bool Flag(const Value& value) { return checker_.Boolean(value).value_or(false); }
  std::string_view QuantityText(const Value& value) { return checker_.Amount(value, false) ? value.text : ""; }

  template <typename Native>
  void CheckLastIsUnique(const Tables<Native>& tables, const Value& item) {
    if (std::ranges::count(tables, tables.back()->name, &Native::name) > 1)
      checker_.Fail(item, "name", Cat(Quote(item["name"].text), " is used twice"));
  }

  // A counter is spelt {value: QUANTITY}.
  void ReadQuantities(const Value& from, const NameForm& form, size_t most, Tables<fb::NamedQuantityT>& into) {
    for (const Value& member : AtMost(checker_.Mapping(from), most)) {
      checker_.CheckKey(member, form);
      fb::NamedQuantityT& quantity = AddTable(into);
      quantity.name = member.key;
      quantity.value = QuantityText(member.is_object() ? checker_.Require(member, "value") : member);
    }
  }

  std::unique_ptr<fb::NodeSelectorT> NodeSelector(const Value& from) {
    if (from.is_null()) return nullptr;
    auto selector = std::make_unique<fb::NodeSelectorT>();
    mapper_.Read("NodeSelector", from, *selector);
    return selector;
  }

  // Returns how many ways to name nodes it has.
  template <typename Native>
  int ReadReach(const Value& from, Native& into) {
    into.node_name = checker_.Name(from["nodeName"], kDnsSubdomain);
    into.node_selector = NodeSelector(from["nodeSelector"]);
    if (into.node_selector && into.node_selector->node_selector_terms.size() > 1)
      checker_.Fail(from["nodeSelector"], "must have exactly one term");
    return (into.node_name.empty() ? 0 : 1) + (into.node_selector ? 1 : 0) + (Flag(from["allNodes"]) ? 1 : 0);
  }

  void ReadCounterSets(const Value& from, std::string_view name_field, Tables<fb::CounterSetT>& into) {
    for (const Value& item : Items(from, kMaxDeviceListItems)) {
      fb::CounterSetT& set = AddTable(into);
      set.name = Required(item, name_field, kDnsLabel);
      if (std::ranges::count(into, set.name, &fb::CounterSetT::name) > 1)
        checker_.Fail(item, name_field, Cat(Quote(set.name), " is used twice"));
      ReadQuantities(checker_.Require(item, "counters"), kDnsLabel, kMaxCountersInSet, set.counters);
    }
  }

  // An effect that a later release adds counts as None, as it does in Kubernetes.
  void ReadTaint(const Value& from, fb::TaintT& into) {
    Fields(from, "key value effect timeAdded");
    into.key = Required(from, "key", kLabelKey);
    into.value = checker_.Name(from["value"], kLabelValue);
    const Value& effect = checker_.Require(from, "effect");
    if (!checker_.stored()) checker_.Choice(effect, "None NoSchedule NoExecute");
    if (effect.text == "NoSchedule") into.effect = fb::TaintEffect::NoSchedule;
    if (effect.text == "NoExecute") into.effect = fb::TaintEffect::NoExecute;
  }

  // Unlike a pod's, one of these needs no operator to stand for every key.
  void ReadTolerations(const Value& parent, Tables<fb::TolerationT>& into) {
    for (const Value& item : Items(parent["tolerations"], kMaxDeviceListItems)) {
      Fields(item, "key operator value effect tolerationSeconds");
      fb::TolerationT& toleration = AddTable(into);
      toleration.key = checker_.Name(item["key"], kLabelKey);
      toleration.value = checker_.Name(item["value"], kLabelValue);
      if (checker_.Choice(item["operator"], "Equal Exists") == "Exists") {
        toleration.op = fb::TolerationOperator::Exists;
        if (!toleration.value.empty()) checker_.Fail(item["value"], "must be empty when the operator is Exists");
      }
      const std::string_view effect = checker_.Choice(item["effect"], "NoSchedule NoExecute");
      if (!effect.empty())
        toleration.effect = effect == "NoExecute" ? fb::TaintEffect::NoExecute : fb::TaintEffect::NoSchedule;
      toleration.toleration_seconds = checker_.Integer(item["tolerationSeconds"], INT64_MIN, INT64_MAX);
    }
  }

  void ReadAttribute(const Value& from, fb::DeviceAttributeT& into) {
    checker_.CheckKey(from, kAttributeName);
    into.name = from.key;
    if (!from.is_object() || from.size != 1 || !IsOneOf(from.begin()->key, "int bool string version") ||
        from.begin()->is_null()) {
      return checker_.Fail(from, "needs exactly one of int, bool, string and version");
    }
    const Value& value = *from.begin();
    if (value.key == "int") {
      into.value = Cat(checker_.Integer(value, INT64_MIN, INT64_MAX).value_or(0));
    } else if (value.key == "bool") {
      into.type = fb::AttributeType::Bool;
      into.value = Flag(value) ? "true" : "false";
    } else {
      into.type = value.key == "string" ? fb::AttributeType::String : fb::AttributeType::Version;
      into.value = checker_.Text(value);
      if (into.value.size() > kMaxAttributeBytes)
        checker_.Fail(value, Cat("is longer than the limit of ", kMaxAttributeBytes, " bytes"));
    }
  }

  void ReadCapacity(const Value& from, bool shareable, fb::DeviceCapacityT& into) {
    checker_.CheckKey(from, kAttributeName);
    into.name = from.key;
    const bool bare = early_ && !from.is_object();
    into.value = QuantityText(bare ? from : checker_.Require(Fields(from, "value requestPolicy"), "value"));
    const Value& policy = Fields(from["requestPolicy"], "default validValues validRange");
    if (policy.is_null()) return;
    if (!shareable) checker_.Fail(policy, "needs allowMultipleAllocations: true");
    into.default_request = QuantityText(policy["default"]);
    for (const Value& value : Items(policy["validValues"], kMaxDeviceListItems))
      into.valid_values.emplace_back(QuantityText(value));
    if (const Value& range = Fields(policy["validRange"], "min max step"); !range.is_null()) {
      if (!into.valid_values.empty()) checker_.Fail(range, "cannot be set beside validValues");
      into.min = QuantityText(checker_.Require(range, "min"));
      into.max = QuantityText(range["max"]);
      into.step = QuantityText(range["step"]);
    }
    if (!into.valid_values.empty() || !into.min.empty()) checker_.Require(policy, "default");
  }

  void ReadDevice(const Value& item, bool selects_nodes, fb::DeviceT& into) {
    into.name = Required(item, "name", kDnsLabel);
    if (!early_ && !item["basic"].is_null())
      checker_.FailKey(item["basic"], "is only in v1beta1; in this version its fields belong in the device");
    const Value& from = Fields(early_ ? Fields(item, "name basic")["basic"] : item,
                               "name attributes capacity allowMultipleAllocations consumesCounters taints nodeName "
                               "nodeSelector allNodes bindsToNode bindingConditions bindingFailureConditions");
    if (from["attributes"].size + from["capacity"].size > kMaxDeviceListItems)
      return checker_.Fail(from, Cat("has more than the limit of ", kMaxDeviceListItems, " attributes and capacities"));
    into.allow_multiple_allocations = Flag(from["allowMultipleAllocations"]);
    into.binds_to_node = Flag(from["bindsToNode"]);
    into.has_binding_conditions = checker_.List(from["bindingConditions"]).size > 0;
    for (const Value& member : checker_.Mapping(from["attributes"])) ReadAttribute(member, AddTable(into.attributes));
    for (const Value& member : checker_.Mapping(from["capacity"]))
      ReadCapacity(member, into.allow_multiple_allocations, AddTable(into.capacity));
    ReadCounterSets(from["consumesCounters"], "counterSet", into.consumes_counters);
    for (const Value& taint : Items(from["taints"], kMaxDeviceListItems)) ReadTaint(taint, AddTable(into.taints));
    if (ReadReach(from, into) != (selects_nodes ? 1 : 0)) {
      checker_.Fail(item, selects_nodes ? "needs exactly one of nodeName, nodeSelector and allNodes"
                                        : "can name its nodes only with perDeviceNodeSelection: true");
    }
  }

  std::vector<std::string> Selectors(const Value& parent) {
    std::vector<std::string> expressions;
    for (const Value& item : Items(parent["selectors"], kMaxDeviceListItems)) {
      Fields(Fields(item, "cel")["cel"], "expression");
      expressions.emplace_back(checker_.Text(checker_.Require(item, "cel.expression")));
    }
    return expressions;
  }

  void ReadOption(const Value& from, std::string name, fb::DeviceOptionT& into) {
    Fields(from, "name deviceClassName selectors allocationMode count adminAccess tolerations capacity");
    into.name = std::move(name);
    into.class_name = Required(from, "deviceClassName", kDnsSubdomain);
    into.selectors = Selectors(from);
    into.all = checker_.Choice(from["allocationMode"], "ExactCount All") == "All";
    const int64_t count = checker_.Integer(from["count"], 0, INT64_MAX).value_or(0);
    if (into.all && count > 0) checker_.Fail(from["count"], "must not be set when allocationMode is All");
    into.count = std::max<int64_t>(count, 1);
    into.admin_access = Flag(from["adminAccess"]);
    ReadTolerations(from, into.tolerations);
    ReadQuantities(Fields(from["capacity"], "requests")["requests"], kAttributeName, kMaxDeviceListItems,
                   into.capacity);
  }

  void ReadRequest(const Value& from, fb::DeviceRequestT& into) {
    into.name = Required(from, "name", kDnsLabel);
    const Value& options = Items(from["firstAvailable"], kMaxOptionsInRequest);
    if (early_ && options.size == 0) return ReadOption(from, into.name, AddTable(into.options));
    if (!from["deviceClassName"].is_null()) {
      return checker_.FailKey(from["deviceClassName"],
                              options.size > 0 ? "cannot be set beside firstAvailable" : "belongs in exactly");
    }
    Fields(from, "name exactly firstAvailable");
    if (from["exactly"].is_null() == (options.size == 0))
      return checker_.Fail(from, "needs exactly one of exactly and firstAvailable");
    if (options.size == 0) return ReadOption(from["exactly"], into.name, AddTable(into.options));
    for (const Value& option : options) {
      ReadOption(option, Cat(into.name, "/", Required(option, "name", kDnsLabel)), AddTable(into.options));
      CheckLastIsUnique(into.options, option);
      if (into.options.back()->admin_access) checker_.FailKey(option["adminAccess"], "cannot be in firstAvailable");
    }
  }

  std::vector<std::string> RequestNames(const Value& parent, const fb::DeviceDemandT& demand) {
    std::vector<std::string> names;
    for (const Value& item : Items(parent["requests"], kMaxDeviceListItems)) {
      const std::string& name = names.emplace_back(checker_.Text(item));
      const bool known = std::ranges::any_of(demand.requests, [&](const auto& request) {
        return request->name == name || std::ranges::count(request->options, name, &fb::DeviceOptionT::name) > 0;
      });
      if (!known) checker_.Fail(item, Cat("the claim has no request named ", Quote(name)));
    }
    return names;
  }

  // A class has no demand.
  void ReadConfig(const Value& parent, const fb::DeviceDemandT* demand, Tables<fb::DeviceConfigT>& into) {
    for (const Value& item : Items(parent["config"], kMaxDeviceListItems)) {
      Fields(item, demand != nullptr ? "requests opaque" : "opaque");
      fb::DeviceConfigT& config = AddTable(into);
      if (demand != nullptr) config.requests = RequestNames(item, *demand);
      Required(item, "opaque.driver", kDriverName);
      checker_.Require(item, "opaque.parameters");
      config.opaque_json = JsonOf(item["opaque"]);
    }
  }

  Mapper& mapper_;
  Checker& checker_;
  // Before v1beta2, a request had no `exactly`, and a device had its fields in `basic`.
  bool early_ = false;
};

}  // namespace

void ReadDeviceClass(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::DeviceClassT& into) {
  if (DeviceReader reader(mapper); reader.UseVersion(api_version, manifest)) reader.ReadClass(manifest["spec"], into);
}

void ReadResourceSlice(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ResourceSliceT& into) {
  const Value& spec = mapper.checker().Require(manifest, "spec");
  if (DeviceReader reader(mapper); reader.UseVersion(api_version, manifest)) reader.ReadSlice(spec, into);
}

void ReadResourceClaim(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ResourceClaimT& into) {
  DeviceReader reader(mapper);
  if (!reader.UseVersion(api_version, manifest)) return;
  into.demand = std::make_unique<fb::DeviceDemandT>();
  reader.ReadClaimSpec(manifest["spec"], *into.demand, into.config);
  reader.ReadClaimStatus(manifest["status"], into);
}

void ReadResourceClaimTemplate(std::string_view api_version, const Value& manifest, Mapper& mapper,
                               fb::ResourceClaimTemplateT& into) {
  const Value& spec = mapper.checker().Require(manifest, "spec.spec");
  DeviceReader reader(mapper);
  if (!reader.UseVersion(api_version, manifest)) return;
  into.demand = std::make_unique<fb::DeviceDemandT>();
  Tables<fb::DeviceConfigT> config;
  reader.ReadClaimSpec(spec, *into.demand, config);

  Json metadata = Json::Object();
  if (const Value& given = manifest["spec"]["metadata"]; !given.is_null()) {
    fb::ObjectMetaT checked;
    mapper.Read("ObjectMeta", given, checked);
    for (const std::string_view field : {"labels", "annotations"}) {
      if (!given[field].is_null()) metadata[field] = Json::CopyOf(given[field]);
    }
  }
  into.claim_json = Json::Object({{"apiVersion", api_version},
                                  {"kind", "ResourceClaim"},
                                  {"metadata", std::move(metadata)},
                                  {"spec", Json::CopyOf(spec)}})
                        .ToJson();
}

void ReadDeviceTaintRule(const Value& manifest, Mapper& mapper, fb::DeviceTaintRuleT& into) {
  const Value& spec = mapper.checker().Require(manifest, "spec");
  if (mapper.checker().ok()) DeviceReader(mapper).ReadTaintRule(spec, into);
}

void ReadPodClaims(const Value& spec, Checker& checker, fb::PodSpecT& into) {
  const Value& entries = spec["resourceClaims"];
  if (entries.size > kMaxDeviceClaimsInPod)
    return checker.Fail(entries, Cat("has more than the limit of ", kMaxDeviceClaimsInPod, " items"));
  const auto count_named = [&](std::string_view name) {
    return std::ranges::count(into.device_claims, name, &fb::PodClaimT::name);
  };
  for (const Value& item : entries) {
    fb::PodClaimT& claim = AddTable(into.device_claims);
    claim.name = checker.Name(item["name"], kDnsLabel);
    claim.claim_name = checker.Name(item["resourceClaimName"], kDnsSubdomain);
    claim.template_name = checker.Name(item["resourceClaimTemplateName"], kDnsSubdomain);
    if (claim.claim_name.empty() == claim.template_name.empty())
      checker.Fail(item, "needs exactly one of resourceClaimName and resourceClaimTemplateName");
    if (count_named(claim.name) > 1) checker.Fail(item, "name", Cat(Quote(claim.name), " is used twice"));
  }
  if (checker.stored()) return;
  for (const std::string_view list : {"containers", "initContainers"}) {
    for (const Value& container : spec[list]) {
      for (const Value& use : checker.List(container["resources"]["claims"])) {
        if (const std::string_view name = checker.Text(checker.Require(use, "name")); count_named(name) == 0)
          checker.Fail(use, "name", Cat("the pod has no entry named ", Quote(name), " in resourceClaims"));
      }
    }
  }
}

void ReadGeneratedClaimNames(const Value& status, fb::PodSpecT& into) {
  for (const auto& claim : into.device_claims) {
    for (const Value& item : status["resourceClaimStatuses"]) {
      const std::string_view name = item["resourceClaimName"].text;
      if (!claim->template_name.empty() && item["name"].text == claim->name && kDnsSubdomain.accepts(name))
        claim->generated_name = name;
    }
  }
}

}  // namespace berth::schema
