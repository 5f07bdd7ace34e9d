#include "expr/graph.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string_view>

#include "base/error.h"
#include "base/parallel.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

constexpr const char* kLeftLoop = "A value from one step of a loop is used outside that loop.";

template <class T>
U64 hash_of(const T* values, std::size_t count) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(values), count * sizeof(T)});
}

// This returns the values' offset in the pool, and adds them unless they are already there.
template <class T>
Index intern(std::vector<T>& pool, std::unordered_multimap<U64, Index>& known, const T* values,
             std::size_t count) {
  const U64 hash = hash_of(values, count);
  for (auto [entry, end] = known.equal_range(hash); entry != end; ++entry) {
    const bool fits = entry->second + count <= pool.size();
    if (fits && std::memcmp(&pool[entry->second], values, count * sizeof(T)) == 0) {
      return entry->second;
    }
  }
  const auto offset = static_cast<Index>(pool.size());
  pool.insert(pool.end(), values, values + count);
  known.emplace(hash, offset);
  return offset;
}

std::array<Index, 7> fields_of(const Node& node) {
  return {static_cast<Index>(node.code),
          node.length,
          node.operation,
          node.table,
          node.rows,
          node.columns,
          bit_cast<Index>(node.value)};
}

int operation_named(const std::string& name) {
  static const std::map<std::string, int> positions = [] {
    std::map<std::string, int> all;
    for (const auto& operation : vec::kGraphOperations) {
      all[operation.name] = static_cast<int>(&operation - kOperations);
    }
    return all;
  }();
  const auto found = positions.find(name);
  if (found == positions.end()) throw Error("`" + name + "` is not in the language.");
  return found->second;
}

bool ascends_by_one(const std::vector<int>& values) {
  return std::adjacent_find(values.begin(), values.end(),
                            [](int a, int b) { return b != a + 1; }) == values.end();
}

}  // namespace

int checked_length(Index length) {
  if (length > Graph::kMaxElements) {
    throw Error("A model's vectors may have at most 2^29 elements.");
  }
  return static_cast<int>(length);
}

Value Graph::add(Node node) {
  const auto fields = fields_of(node);
  const U64 hash =
      hash_of(fields.data(), fields.size()) ^ hash_of(node.inputs.data(), node.inputs.size());
  for (auto [entry, end] = nodes_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Node& known = nodes_[entry->second];
    if (fields_of(known) == fields && known.inputs == node.inputs) return at(entry->second);
  }
  if (nodes_.size() >= kMaxNodes) {
    throw Error(
        "The model and its gradient take more than 2,000,000 operations.\n"
        "Write its longest loop with vectors or Reduce(), whose steps count as one.");
  }
  checked_length(node.length);
  node.scope = node.code == Code::kRecurrence ? static_cast<int>(nodes_.size()) : kNoScope;
  for (const int input : node.inputs) {
    const int scope = nodes_[input].scope;
    if (scope == kNoScope) continue;
    if (node.scope != kNoScope && node.scope != scope) throw Error(kLeftLoop);
    node.scope = scope;
  }
  if (node.code == Code::kEnd) node.scope = kNoScope;
  nodes_.push_back(std::move(node));
  return at(nodes_by_hash_.emplace(hash, static_cast<int>(nodes_.size()) - 1)->second);
}

Value Graph::constant(double value) { return add({Code::kConstant, 1, {}, 0, 0, 0, 0, value}); }
Value Graph::control(int number) { return add({Code::kControl, 1, {}, number}); }
Value Graph::draws(Code kind, int length) { return add({kind, length, {}}); }

Value Graph::state(int length) {
  state_size_ += length;
  return add({Code::kState, length, {}, 0, state_size_ - length});
}

// Its table keeps it apart from any other.
Value Graph::recurrence(int steps) {
  if (steps < 1) throw Error("A loop must have a step.");
  return add({Code::kRecurrence, 1, {}, 0, static_cast<Index>(nodes_.size()), steps});
}

Index Graph::intern_data(const double* values, Index count) {
  return intern(data_, data_by_hash_, values, count);
}

Index Graph::intern_indices(const std::vector<int>& values) {
  return intern(indices_, indices_by_hash_, values.data(), values.size());
}

Index Graph::add_problem(std::shared_ptr<const ode::Problem> problem) {
  problems_.push_back(std::move(problem));
  return static_cast<Index>(problems_.size()) - 1;
}

Index Graph::reserve(Index count) {
  data_.resize(data_.size() + count);
  return static_cast<Index>(data_.size()) - count;
}

Value Graph::data_at(Index table, int length) { return add({Code::kData, length, {}, 0, table}); }

Value Graph::vector(const double* values, int length) {
  const bool constant_throughout =
      std::all_of(values, values + length, [&](double x) { return x == values[0]; });
  if (length == 1 || constant_throughout) return repeat(constant(values[0]), length);
  return data_at(intern_data(values, length), length);
}

// Gradients are full of zeros and ones. The result has no graph if no rule applies.
Value Graph::simplify(const std::string& name, const std::vector<Value>& inputs, int length) {
  const Value a = inputs[0], b = inputs.back();
  const bool fixed = a.node().code == Code::kConstant && b.node().code == Code::kConstant;
  const bool product = name == "*" || name == "scale";
  if (name == "negate" && fixed) return constant(-a.node().value);
  if (name == "+" && fixed) return constant(a.node().value + b.node().value);
  if (name == "*" && fixed) return constant(a.node().value * b.node().value);
  if ((name == "+" && a.is(0)) || (product && a.is(1))) return b;
  if (((name == "+" || name == "-") && b.is(0)) || (product && b.is(1))) return a;
  if (product && (a.is(-1) || b.is(-1))) return -(a.is(-1) ? b : a);
  if (name == "^" && b.is(2)) return call("square", a);
  if (name == "^" && b.is(1)) return a;
  if (name == "^" && b.is(0.5)) return call("sqrt", a);
  if (name == "^" && (b.is(3) || b.is(4))) return a * call("^", a, b + -1);
  if (name == "^" && (b.is(-0.5) || b.is(-1) || b.is(-2))) return 1 / call("^", a, -b);
  // One division then serves all the elements.
  if (name == "/" && b.length() < length) return a * (1 / b);
  return {};
}

Value Graph::apply(const std::string& name, const std::vector<Value>& inputs) {
  Node node{Code::kOperation, 1, {}, operation_named(name)};
  for (const Value input : inputs) {
    node.length = std::max(node.length, input.length());
    node.inputs.push_back(input.id);
  }
  const auto fits = [&](Value x) { return x.length() == 1 || x.length() == node.length; };
  if (static_cast<int>(inputs.size()) != kOperations[node.operation].arity ||
      !std::all_of(inputs.begin(), inputs.end(), fits)) {
    throw Error("`" + name + "` was given operands that do not fit it.");
  }
  const Value simpler = simplify(name, inputs, node.length);
  return simpler.graph != nullptr ? simpler : add(std::move(node));
}

Value Graph::repeat(Value x, int length) {
  if (x.length() == length) return x;
  return add({Code::kOperation, length, {x.id}, operation_named("as.double")});
}

Value Graph::reduce(Code kind, Value x) { return x.length() == 1 ? x : add({kind, 1, {x.id}}); }

Value Graph::concatenate(const std::vector<Value>& pieces) {
  if (pieces.size() == 1) return pieces[0];
  Node node{Code::kConcat, 0, {}};
  for (const Value piece : pieces) {
    node.length = checked_length(Index{node.length} + piece.length());
    node.inputs.push_back(piece.id);
  }
  return add(std::move(node));
}

std::vector<int> Graph::positions(const Node& node) const {
  if (node.code == Code::kGather) {
    return {indices_.begin() + node.table, indices_.begin() + node.table + node.length};
  }
  std::vector<int> run(node.length);
  std::iota(run.begin(), run.end(), static_cast<int>(node.table));
  return run;
}

Value Graph::slice(Value x, int start, int length) {
  return gather(x, positions({Code::kLoad, length, {}, 0, start}));
}

Value Graph::gather(Value x, std::vector<int> positions) {
  const int length = checked_length(static_cast<Index>(positions.size()));
  if (x.length() == 1) return repeat(x, length);
  const Node& source = x.node();
  if (source.code == Code::kLoad || source.code == Code::kGather) {
    for (int& position : positions) {
      const Index offset = source.table + position;
      position = source.code == Code::kLoad ? static_cast<int>(offset) : indices_[offset];
    }
    x = at(source.inputs[0]);
  }
  if (!ascends_by_one(positions)) {
    return add({Code::kGather, length, {x.id}, 0, intern_indices(positions)});
  }
  return length == x.length() ? x : add({Code::kLoad, length, {x.id}, 0, positions[0]});
}

// Sorting by position makes each sum a segment, so it is added in a fixed order with no atomics.
// Long ones are added in parts, which are then scattered in turn.
Value Graph::scatter(Value x, const std::vector<int>& positions, int length) {
  const int count = static_cast<int>(positions.size());
  if (count != x.length()) throw Error("Each element to scatter needs one position.");
  if (length == 1) return sum(x);
  std::vector<int> starts(length + 1), order(count);
  for (const int position : positions) ++starts[position + 1];
  const int longest = *std::max_element(starts.begin(), starts.end());
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> next = starts;
  for (int i = 0; i < count; ++i) order[next[positions[i]]++] = i;
  if (count == length && longest == 1) return gather(x, order);
  if (longest == 1) {
    std::vector<int> sources(length, count);
    for (int i = 0; i < count; ++i) sources[positions[i]] = i;
    return gather(concatenate({x, constant(0)}), std::move(sources));
  }

  const int terms = count >= kManyTerms ? kMaxComputedTerms : kMaxTerms;
  std::vector<int> table, targets;
  for (int target = 0; target < length; ++target) {
    int begin = starts[target];
    do {
      table.push_back(begin);
      targets.push_back(target);
    } while ((begin += terms) < starts[target + 1]);
  }
  table.push_back(count);
  // The starts count from the table's own beginning, where the elements follow them.
  for (int& start : table) start += static_cast<int>(targets.size()) + 1;
  table.insert(table.end(), order.begin(), order.end());
  const Value parts =
      add({Code::kSegment, static_cast<int>(targets.size()), {x.id}, 0, intern_indices(table)});
  return parts.length() == length ? parts : scatter(parts, targets, length);
}

Value Graph::times(Matrix matrix, Value x) {
  return add({Code::kRowDot, matrix.rows, {x.id}, 0, matrix.table, matrix.rows, matrix.columns});
}

Value Graph::transpose_times(Matrix matrix, Value x) {
  constexpr int kMaxSums = 16;  // Each column's sum takes a register.
  if (matrix.rows >= kManyTerms && matrix.columns <= kMaxSums) {
    std::vector<Value> sums(matrix.columns);
    for (int j = 0; j < matrix.columns; ++j) {
      sums[j] = add({Code::kSum, 1, {x.id}, 0, matrix.table + Index{j} * matrix.rows, 0, 1});
    }
    return concatenate(sums);
  }
  const int length = checked_length(divide_up(matrix.rows, kMaxTerms) * matrix.columns);
  const Value parts =
      add({Code::kColumnDot, length, {x.id}, 0, matrix.table, matrix.rows, matrix.columns});
  return scatter(parts, tabulate(length, [&](int i) { return i % matrix.columns; }),
                 matrix.columns);
}

std::vector<bool> needed_for(const Graph& graph, const std::vector<Value>& results) {
  std::vector<bool> needed(graph.nodes().size());
  for (const Value result : results) {
    if (result.node().scope != kNoScope) throw Error(kLeftLoop);
    needed[result.id] = true;
  }
  for (int id = static_cast<int>(needed.size()) - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const int input : graph.nodes()[id].inputs) needed[input] = true;
  }
  return needed;
}

}  // namespace gpubayes::expr
