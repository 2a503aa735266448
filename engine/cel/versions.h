// Semantic versions, as semver.org 2.0.0 defines them. The errors have kube-scheduler's texts.
#pragma once

#include <compare>
#include <string_view>

#include "engine/cel/value.h"

namespace berth::cel {

// A version or an error.
Value VersionFromText(std::string_view text);

std::strong_ordering CompareVersions(const Version& left, const Version& right);

}  // namespace berth::cel
