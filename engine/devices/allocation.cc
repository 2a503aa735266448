#include "engine/devices/allocation.h"

namespace berth::devices {
namespace {

using Pick = Allocator::Pick;
using schema::Json;

cluster::Promise PackPromise(std::string_view claim, const fb::DevicePromiseT& devices) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::DevicePromise::Pack(builder, &devices));
  return {fb::PromiseKind::Device, std::string(claim), std::string(BytesOf(builder))};
}

// In the form of a UUID. It follows from what it stands for, so that a recovered run makes the same.
std::string ShareIdOf(const Wish& wish, const Pick& pick) {
  const std::string seed =
      Cat(wish.key, "/", wish.uid, "/", View(pick.ask->option->spec->name()), "/", pick.device->Id());
  const std::string digits = Cat(absl::Hex(schema::StableHash(seed), absl::kZeroPad16),
                                 absl::Hex(schema::StableHash(seed + "/"), absl::kZeroPad16));
  return Cat(digits.substr(0, 8), "-", digits.substr(8, 4), "-8", digits.substr(13, 3), "-8", digits.substr(17, 3), "-",
             digits.substr(20));
}

std::unique_ptr<fb::DeviceResultT> ResultOf(const Wish& wish, const Pick& pick) {
  const fb::DeviceOption& option = *pick.ask->option->spec;
  const Device& device = *pick.device;
  auto result = std::make_unique<fb::DeviceResultT>();
  result->request = View(option.name());
  result->driver = device.slice->pool->driver();
  result->pool = device.slice->pool->name();
  result->device = device.name();
  result->admin_access = option.admin_access();
  if (device.shareable()) result->share_id = ShareIdOf(wish, pick);
  for (size_t i = 0; i < pick.consumed.size(); ++i) {
    fb::NamedQuantityT& share = *result->consumed_capacity.emplace_back(std::make_unique<fb::NamedQuantityT>());
    share.name = View(device.spec->capacity()->Get(i)->name());
    share.value = FormatMilli(pick.consumed[i].amount);
  }
  for (const fb::Toleration* toleration : Each(option.tolerations()))
    result->tolerations.emplace_back(toleration->UnPack());
  return result;
}

void AddRequirements(const flatbuffers::Vector<flatbuffers::Offset<fb::Requirement>>* from,
                     std::vector<std::unique_ptr<fb::RequirementT>>& into) {
  for (const fb::Requirement* requirement : Each(from)) {
    std::unique_ptr<fb::RequirementT> added(requirement->UnPack());
    const auto is_same = [&](const auto& other) {
      return other->key == added->key && other->op == added->op && other->values == added->values;
    };
    if (std::ranges::none_of(into, is_same)) into.push_back(std::move(added));
  }
}

// The node itself if any device is tied to it; otherwise all that the devices require. Null for any node.
std::unique_ptr<fb::NodeSelectorT> ReachOfAll(const std::vector<const Pick*>& picks, const NodeInfo& node) {
  auto term = std::make_unique<fb::NodeSelectorTermT>();
  if (std::ranges::any_of(picks, [](const Pick* pick) {
        return !NodeNameOf(*pick->device).empty() || pick->device->spec->binds_to_node();
      })) {
    fb::RequirementT& name = *term->match_fields.emplace_back(std::make_unique<fb::RequirementT>());
    name.key = "metadata.name";
    name.values.emplace_back(node.name.text());
  } else {
    for (const Pick* pick : picks) {
      for (const fb::NodeSelectorTerm* required : Each(OrEmpty(NodeSelectorOf(*pick->device)).node_selector_terms())) {
        AddRequirements(required->match_expressions(), term->match_expressions);
        AddRequirements(required->match_fields(), term->match_fields);
      }
    }
    if (term->match_expressions.empty() && term->match_fields.empty()) return nullptr;
  }
  auto selector = std::make_unique<fb::NodeSelectorT>();
  selector->node_selector_terms.push_back(std::move(term));
  return selector;
}

Json JsonOfTexts(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* texts) {
  Json json = Json::Array();
  for (const flatbuffers::String* text : Each(texts)) json.Append(View(text));
  return json;
}

// That of each request's class, and then what the claim has for the options that were chosen. Empty if there is none.
std::string ConfigOf(const Wish& wish, const std::vector<const Pick*>& picks) {
  Json list;
  const auto add = [&](std::string_view source, Json requests, const fb::DeviceConfig& config) {
    Json& entry = list.Append(Json::Object({{"source", source}}));
    if (!requests.items().empty()) entry["requests"] = std::move(requests);
    entry["opaque"] = Json::Parse(View(config.opaque_json())).value_or(Json());
  };
  const Allocator::Ask* last = nullptr;
  for (const Pick* pick : picks) {
    if (std::exchange(last, pick->ask) == pick->ask) continue;
    for (const fb::DeviceConfig* config : Each(last->device_class->object->body<fb::DeviceClass>().config())) {
      Json requests;
      requests.Append(View(last->option->spec->name()));
      add("FromClass", std::move(requests), *config);
    }
  }
  const auto is_chosen = [&](const flatbuffers::String* name) {
    return std::ranges::any_of(picks, [&](const Pick* pick) {
      const std::string_view chosen = View(pick->ask->option->spec->name());
      return chosen == View(name) || SplitKey(chosen).first == View(name);
    });
  };
  for (const fb::DeviceConfig* config : Each(wish.config)) {
    const auto& names = Each(config->requests());
    if (names.size() == 0 || std::any_of(names.begin(), names.end(), is_chosen))
      add("FromClaim", JsonOfTexts(config->requests()), *config);
  }
  return list.is_null() ? "" : list.ToJson();
}

Json JsonOfToleration(const fb::Toleration& toleration) {
  Json json = Json::Object({{"operator", fb::EnumNameTolerationOperator(toleration.op())}});
  if (toleration.key() != nullptr) json["key"] = View(toleration.key());
  if (toleration.value() != nullptr) json["value"] = View(toleration.value());
  if (toleration.effect() != fb::TaintEffect::Unset) json["effect"] = fb::EnumNameTaintEffect(toleration.effect());
  if (const auto seconds = toleration.toleration_seconds()) json["tolerationSeconds"] = *seconds;
  return json;
}

Json JsonOfResult(const fb::DeviceResult& result) {
  Json json = Json::Object({{"request", View(result.request())},
                            {"driver", View(result.driver())},
                            {"pool", View(result.pool())},
                            {"device", View(result.device())}});
  if (result.admin_access()) json["adminAccess"] = true;
  if (result.share_id() != nullptr) json["shareID"] = View(result.share_id());
  for (const fb::NamedQuantity* share : Each(result.consumed_capacity()))
    json["consumedCapacity"][View(share->name())] = View(share->value());
  for (const fb::Toleration* toleration : Each(result.tolerations()))
    json["tolerations"].Append(JsonOfToleration(*toleration));
  return json;
}

Json JsonOfTerm(const fb::NodeSelectorTerm& term) {
  Json json = Json::Object();
  for (const auto& [field, list] :
       {std::pair("matchExpressions", term.match_expressions()), std::pair("matchFields", term.match_fields())}) {
    for (const fb::Requirement* requirement : Each(list)) {
      Json& entry = json[field].Append(
          Json::Object({{"key", View(requirement->key())}, {"operator", fb::EnumNameOperator(requirement->op())}}));
      if (Each(requirement->values()).size() > 0) entry["values"] = JsonOfTexts(requirement->values());
    }
  }
  return json;
}

}  // namespace

cluster::Promise PromiseOf(const Wish& wish, std::span<const Pick> picks, const NodeInfo& node) {
  fb::DevicePromiseT promise;
  promise.claim_uid = wish.uid;
  promise.is_new = true;
  promise.allocation = std::make_unique<fb::DeviceAllocationT>();
  std::vector<const Pick*> own;
  for (const Pick& pick : picks) {
    if (pick.ask->wish != &wish) continue;
    own.push_back(&pick);
    promise.allocation->results.push_back(ResultOf(wish, pick));
  }
  promise.allocation->node_selector = ReachOfAll(own, node);
  promise.allocation->config_json = ConfigOf(wish, own);
  return PackPromise(SplitKey(wish.key).second, promise);
}

cluster::Promise PromiseOf(const Claim& claim) {
  fb::DevicePromiseT promise;
  if (claim.object != nullptr) promise.claim_uid = claim.object->uid();
  promise.is_new = claim.allocation != claim.record().allocation();
  promise.allocation.reset(claim.allocation->UnPack());
  return PackPromise(claim.name(), promise);
}

Json JsonOf(const fb::DeviceAllocation& allocation) {
  Json json;
  Json& devices = json["devices"] = Json::Object();
  for (const fb::DeviceResult* result : Each(allocation.results())) devices["results"].Append(JsonOfResult(*result));
  if (allocation.config_json() != nullptr)
    devices["config"] = Json::Parse(View(allocation.config_json())).value_or(Json::Array());
  for (const fb::NodeSelectorTerm* term : Each(OrEmpty(allocation.node_selector()).node_selector_terms()))
    json["nodeSelector"]["nodeSelectorTerms"].Append(JsonOfTerm(*term));
  return json;
}

}  // namespace berth::devices
