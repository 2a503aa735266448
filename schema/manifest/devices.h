// Reads the kinds of resource.k8s.io, and a pod's references to them. Selectors are compiled later, by the engine.
#pragma once

#include <string_view>

#include "schema/manifest/mapper.h"

namespace berth::schema {

void ReadDeviceClass(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::DeviceClassT& into);
void ReadResourceSlice(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ResourceSliceT& into);
void ReadResourceClaim(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ResourceClaimT& into);
void ReadResourceClaimTemplate(std::string_view api_version, const Value& manifest, Mapper& mapper,
                               fb::ResourceClaimTemplateT& into);
void ReadDeviceTaintRule(const Value& manifest, Mapper& mapper, fb::DeviceTaintRuleT& into);

void ReadPodClaims(const Value& spec, Checker& checker, fb::PodSpecT& into);
// From the pod's status.resourceClaimStatuses.
void ReadGeneratedClaimNames(const Value& status, fb::PodSpecT& into);

}  // namespace berth::schema
