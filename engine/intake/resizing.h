// What an update of a running pod's resources comes to, for a host that carries out resize effects.
#pragma once

#include "schema/flat.h"
#include "schema/json/json.h"

namespace berth::intake {

// Makes `spec` remember what the pod had in `before`. A new wish is Deferred, until the resize controller judges it.
void PlanResize(const fb::PodSpec& before, fb::PodSpecT& spec);
void ForgetGrants(fb::PodSpecT& spec);
// Takes out of a pod's status what it says of its containers' resources. Returns whether there was anything.
bool EraseResize(schema::Json& manifest);

}  // namespace berth::intake
