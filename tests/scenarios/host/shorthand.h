// Manifests from a few words, such as `pod web cpu=2 port=443`.
#pragma once

#include <span>
#include <string>

#include "berth/batch.h"
#include "schema/json/json.h"

namespace berth::test {

bool IsKindWord(const std::string& word);
// `name` may begin with "namespace/". A word that is not ours is taken as a kind that berth knows.
ObjectRef RefTo(const std::string& kind_word, const std::string& name);

// These throw std::invalid_argument at a word that they do not know.
schema::Json NewDraft(const std::string& kind_word, const std::string& name);
void AddFields(const std::string& kind_word, std::span<const std::string> fields, schema::Json& draft);
std::string ManifestOf(schema::Json draft);

}  // namespace berth::test
