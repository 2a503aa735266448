// Stepping, and effects as C structs.
#include "engine/c/effects.h"

#include "engine/c/bridge.h"
#include "engine/c/lists.h"

static_assert(static_cast<int>(berth::EffectType::kEvict) + BERTH_EFFECT_BIND == BERTH_EFFECT_EVICT &&
              static_cast<int>(berth::EffectType::kProvision) + BERTH_EFFECT_BIND == BERTH_EFFECT_PROVISION &&
              static_cast<int>(berth::EffectType::kDeprovision) + BERTH_EFFECT_BIND == BERTH_EFFECT_DEPROVISION &&
              static_cast<int>(berth::EffectType::kResize) + BERTH_EFFECT_BIND == BERTH_EFFECT_RESIZE);

namespace {

std::string ClaimJson(const berth::Effect::ResourceClaim& claim) {
  using berth::schema::Json;
  return Json::Object(
             {{"name", claim.name}, {"uid", claim.uid}, {"allocation", Json::Parse(claim.allocation).value_or(Json())}})
      .ToJson();
}

}  // namespace

berth_effects::berth_effects(const std::vector<berth::Effect>& effects) {
  views_.reserve(effects.size());
  for (const berth::Effect& effect : effects) {
    views_.push_back({.size = sizeof(berth_effect),
                      .id = effect.id,
                      .type = static_cast<int32_t>(effect.type) + BERTH_EFFECT_BIND,
                      .repeat = effect.repeat,
                      .pod = Keep(berth::c::PathOf(effect.pod)),
                      .uid = Keep(effect.uid),
                      .node = Keep(effect.node),
                      .claim = Keep(berth::c::PathOf(effect.claim)),
                      .json = Keep(ToJson(effect)),
                      .volume = Keep(effect.volume),
                      .epoch = effect.epoch,
                      .preemptor = Keep(berth::c::PathOf(effect.preemptor)),
                      .resource_claims = effect.resource_claims.empty()
                                             ? ""
                                             : Keep(berth::c::ArrayOf(effect.resource_claims, ClaimJson))});
  }
}

using namespace berth::c;

const berth_effect* berth_effects_at(const berth_effects* effects, size_t index) {
  return effects != nullptr ? effects->At(index) : nullptr;
}

void berth_effects_free(berth_effects* effects) { delete effects; }

berth_code berth_step(berth_scheduler* handle, berth_effects** effects, int64_t* again_in_ms, char** error) {
  return berth_step_with(handle, nullptr, 0, effects, again_in_ms, nullptr, error);
}

berth_code berth_step_with(berth_scheduler* handle, const berth_time* now, size_t max_attempts, berth_effects** effects,
                           int64_t* again_in_ms, char** json, char** error) {
  Clear(effects);
  Clear(json);
  return Call({{"scheduler", handle}, {"effects", effects}}, error, [&] {
    berth::Scheduler& scheduler = *handle->scheduler;
    BERTH_ASSIGN_OR_RETURN(const berth::StepResult step,
                           now == nullptr && max_attempts == 0
                               ? scheduler.Step()
                               : scheduler.Step(now != nullptr ? TimeOf(*now) : handle->clock(),
                                                max_attempts != 0 ? max_attempts : SIZE_MAX));
    auto offered = std::make_unique<berth_effects>(step.effects);
    if (json != nullptr)
      BERTH_RETURN_IF_ERROR(HandOver(berth::Cat(R"({"notCalled":)", ArrayOf(step.not_called, Quoted), "}"), json));
    *effects = offered.release();
    if (again_in_ms != nullptr) *again_in_ms = step.again_in ? step.again_in->count() : -1;
    return absl::OkStatus();
  });
}

berth_code berth_list_effects(berth_scheduler* handle, berth_effects** effects, char** error) {
  Clear(effects);
  return Call({{"scheduler", handle}, {"effects", effects}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const std::vector<berth::Effect> open, handle->scheduler->OpenEffects());
    *effects = new berth_effects(open);
    return absl::OkStatus();
  });
}

berth_code berth_descriptor(berth_scheduler* handle, int32_t* descriptor, char** error) {
  return Call({{"scheduler", handle}, {"descriptor", descriptor}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(*descriptor, handle->scheduler->Descriptor());
    return absl::OkStatus();
  });
}

berth_code berth_start(berth_scheduler* handle, berth_handler handler, void* context, char** error) {
  return Call({{"scheduler", handle}, {"handler", reinterpret_cast<const void*>(handler)}}, error, [&] {
    return handle->scheduler->Start([handler, context](const absl::StatusOr<std::vector<berth::Effect>>& offered) {
      if (offered.ok()) {
        const berth_effects effects(*offered);
        handler(context, &effects, BERTH_OK, nullptr);
      } else {
        handler(context, nullptr, CodeOf(offered.status()), std::string(offered.status().message()).c_str());
      }
    });
  });
}

void berth_stop(berth_scheduler* handle) {
  if (handle != nullptr) handle->scheduler->Stop();
}
