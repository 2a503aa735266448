// The `pack` preset: a score that keeps devices and extended resources usable. docs/packing.md gives the reasoning.
#pragma once

#include <memory>

#include "engine/controllers/controller.h"
#include "engine/framework/plugin.h"

namespace berth::packing {

// Notes what arriving pods ask for.
std::unique_ptr<controllers::Controller> MakeLearner(controllers::Wiring& wiring);

// Prefers the node, and the devices on it, where a pod adds least to what those notes say will be wasted.
std::unique_ptr<framework::Plugin> MakePlugin(const state::State& state);

}  // namespace berth::packing
