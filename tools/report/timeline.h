// The part of the page that shows time: each workload's pods, and each node's health, as history has them.
#pragma once

#include "tools/report/html.h"
#include "tools/report/page.h"

namespace berth::cli {

void RenderTimeline(Html& html, const Site& site);

}  // namespace berth::cli
