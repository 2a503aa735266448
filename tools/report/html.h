// The page's style, and the one way to write into it.
#pragma once

#include <absl/strings/str_replace.h>

#include <string>
#include <string_view>

#include "tools/output/terminal.h"

namespace berth::cli {

inline constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --faint: #5c6778; --line: #dde1e7;
  --fine: #2f7d6d; --tight: #b06a00; --over: #c0362c; }
@media (prefers-color-scheme: dark) { :root { --page: #14181e; --card: #1e242d; --ink: #e5e9ef; --faint: #9aa5b5;
  --line: #343d4a; --fine: #55b8a4; --tight: #e8a33d; --over: #f0786e; } }
body { max-width: 76rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
h1 { margin: 0; font-size: 1.6rem; } h2 { margin: 2rem 0 .7rem; font-size: 1.15rem; } h3 { margin: 0 0 .5rem; font-size: 1rem; }
p { margin: .3rem 0; } small, summary, th { color: var(--faint); font-size: .85rem; }
summary { cursor: pointer; margin-top: .5rem; }
.figures { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem; margin: 1.2rem 0; }
.figures b { display: block; font-size: 1.7rem; line-height: 1.1; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); gap: .8rem; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: .9rem 1rem; }
.cards .card { content-visibility: auto; contain-intrinsic-size: auto 14rem; }
.card + .card.queue { margin-top: .6rem; } .queue { border-left: 4px solid var(--tight); }
.use { display: flex; justify-content: space-between; gap: 1rem; margin-top: .35rem; font-size: .85rem; }
.bar { height: .55rem; border-radius: 4px; background: var(--line); overflow: hidden; }
.bar i { display: block; height: 100%; background: var(--fine); }
.bar .tight { background: var(--tight); } .bar .over { background: var(--over); }
ul { display: flex; flex-wrap: wrap; gap: .3rem; margin: .4rem 0 0; padding: 0; list-style: none; }
li { padding: 0 .45rem; border: 1px solid var(--line); border-radius: 4px; font-size: .82rem; }
mark { background: none; color: var(--tight); font-weight: 600; }
.rows { overflow-x: auto; } table { width: 100%; border-collapse: collapse; font-size: .9rem; }
th, td { padding: .25rem 1rem .25rem 0; text-align: left; vertical-align: top; white-space: nowrap; }
td { border-top: 1px solid var(--line); } td:last-child { white-space: normal; min-width: 12rem; width: 100%; }
.lane { display: grid; grid-template-columns: min(12rem, 35%) 1fr; gap: .6rem; align-items: center; font-size: .82rem; }
.lane > span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; direction: rtl; text-align: left; }
.track { position: relative; height: .8rem; margin: .2rem 0; }
.track i, .track b { position: absolute; top: 0; height: 100%; min-width: 3px; margin-left: -1px; border-radius: 2px; }
.track b { top: -.15rem; height: 1.1rem; background: var(--over); outline: 1px solid var(--card); }
.axis { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 1rem; }
.key i { display: inline-block; width: .7rem; height: .7rem; margin: 0 .25rem 0 .7rem; border-radius: 2px; }
i.up { background: var(--fine); } i.between { background: var(--tight); } i.down { background: var(--over); }
i.idle { background: var(--faint); opacity: .45; } .timeline { margin-top: .6rem; } .trouble { color: var(--over); }
</style>
)";

// Markup is only ever a literal, and all else goes through Text; so nothing of the user's can become markup.
class Html {
 public:
  template <size_t kSize>
  Html& Tag(const char (&markup)[kSize]) {
    html_ += markup;
    return *this;
  }

  Html& Text(std::string_view text) {
    html_ += absl::StrReplaceAll(Printable(text),
                                 {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
    return *this;
  }

  std::string Take() { return std::move(html_); }

 private:
  std::string html_{kPageHead};
};

}  // namespace berth::cli
