// Writes the model's objects as JSON manifests, which is all that the engine sees of them.
#pragma once

#include "tests/model/reference/objects.h"

namespace berth::model {

std::string Manifest(const Node& node);
std::string Manifest(const Pod& pod);
// With `holder`, it is reserved for that claim.
std::string Manifest(const Volume& volume, const Claim* holder = nullptr);
std::string Manifest(const Claim& claim);
std::string Manifest(const std::string& name, const Service& service);
std::string Manifest(const std::string& name, const Budget& budget);
std::string Manifest(const Configuration& configuration);
std::string NamespaceManifest(const std::string& name, const Labels& labels);
std::string StorageClassManifest(const std::string& name);
std::string CsiNodeManifest(const std::string& node, int64_t attach_limit);

}  // namespace berth::model
