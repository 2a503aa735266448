// The forms that Kubernetes allows for names, label keys and label values.
#pragma once

#include <string_view>

namespace berth::schema {

struct NameForm {
  bool (*accepts)(std::string_view);
  // Completes "... is not".
  std::string_view description;
};

extern const NameForm kDnsLabel;
extern const NameForm kDnsSubdomain;
// All that is asked of the names of some kinds, such as RBAC's.
extern const NameForm kPathSegment;
extern const NameForm kKindName;
extern const NameForm kApiVersion;
// Also the form of taint keys and resource names.
extern const NameForm kLabelKey;
extern const NameForm kLabelValue;

// One with a domain other than Kubernetes' own: "example.com/gpu".
bool IsExtendedResource(std::string_view name);

}  // namespace berth::schema
