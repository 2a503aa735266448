// The arguments of the plugins that berth has, under a profile's pluginConfig.
#pragma once

#include <string_view>

#include "schema/config/configuration.h"
#include "schema/manifest/mapper.h"

namespace berth::schema {

// Passes over a plugin that it does not know, which may be the host's.
void ReadPluginArgs(std::string_view plugin, const Value& args, Mapper& mapper, ProfileConfiguration& profile);

// The mapping, which may have no keys but the space-separated `fields`: kube-scheduler is as strict.
const Value& OnlyFields(const Value& mapping, std::string_view fields, Checker& checker);

}  // namespace berth::schema
