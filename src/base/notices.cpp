#include "base/notices.h"

#include <utility>

namespace gpubayes {
namespace {
std::string notice;
}  // namespace

void post_notice(std::string text) { notice = std::move(text); }
bool has_notice() { return !notice.empty(); }
std::string take_notice() { return std::exchange(notice, {}); }

}  // namespace gpubayes
