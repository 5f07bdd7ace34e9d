#include "runtime/faults.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace gpubayes {
namespace {
std::string notice;
std::atomic<Index> countdown{0};
}  // namespace

void post_notice(std::string text) { notice = std::move(text); }
bool has_notice() { return !notice.empty(); }
std::string take_notice() { return std::exchange(notice, {}); }

Index plan_fault(Index count) { return std::max<Index>(countdown.exchange(count), 0); }
bool fault_due() { return countdown > 0 && --countdown == 0; }

}  // namespace gpubayes
