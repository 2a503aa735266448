// Recursive descent. The first error is kept and the rest of the input is skipped, so every loop ends by itself.
#include "engine/cel/lexer.h"
#include "engine/cel/selector.h"
#include "engine/cel/syntax.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

constexpr std::string_view kReservedWords =
    "as break const continue else for function if import let loop package namespace return var void while";

// Higher binds tighter. 0 for a token that is no binary operator.
int PrecedenceOf(const Token& token) {
  if (token.sort != Token::Sort::kSymbol) return 0;
  int precedence = 0;
  for (const std::string_view level : {"||", "&&", "== != < <= > >= in", "+ -", "* / %"}) {
    ++precedence;
    if (schema::IsOneOf(token.text, level)) return precedence;
  }
  return 0;
}

class Parser {
 public:
  Parser(std::string_view source, std::vector<Token> tokens) : source_(source), tokens_(std::move(tokens)) {}

  absl::StatusOr<Expr> Whole() {
    Expr expr = Expression();
    if (Peek().sort != Token::Sort::kEnd) FailExpecting("an operator");
    if (!status_.ok()) return status_;
    return expr;
  }

 private:
  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  bool Sees(std::string_view symbol) const { return Peek().text == symbol; }

  const Token& Take() {
    const Token& token = Peek();
    ++next_;
    return token;
  }

  bool Skip(std::string_view symbol) {
    if (!Sees(symbol)) return false;
    ++next_;
    return true;
  }

  void Expect(std::string_view symbol) {
    if (!Skip(symbol)) FailExpecting(Cat("'", symbol, "'"));
  }

  void Fail(uint32_t at, std::string_view message) {
    if (status_.ok()) status_ = ErrorAt(source_, at, message);
    next_ = tokens_.size();
  }

  void FailExpecting(std::string_view expected) {
    const std::string found = Peek().sort == Token::Sort::kEnd ? "the end" : schema::Quote(Peek().text);
    Fail(Peek().at, Cat("syntax error: expected ", expected, ", found ", found));
  }

  bool CheckDepth(int depth, uint32_t at) {
    if (depth > kMaxDepth) Fail(at, Cat("the expression is nested more than ", kMaxDepth, " deep"));
    return depth <= kMaxDepth;
  }

  void Adopt(Expr& parent, Expr&& operand) {
    parent.height = std::max(parent.height, operand.height + 1);
    if (CheckDepth(parent.height, parent.at)) parent.operands.push_back(std::move(operand));
  }

  // Makes `expr` the first operand of a new node, which takes its place.
  void Wrap(Expr& expr, Op op, uint32_t at, std::string_view name = {}) {
    Expr parent{op, at, std::string(name)};
    Adopt(parent, std::move(expr));
    expr = std::move(parent);
  }

  Expr Expression() {
    if (!CheckDepth(depth_ + 1, Peek().at)) return {};
    ++depth_;
    Expr expr = Binary(1);
    if (Sees("?")) {
      Wrap(expr, Op::kConditional, Take().at);
      Adopt(expr, Binary(1));
      Expect(":");
      Adopt(expr, Expression());
    }
    --depth_;
    return expr;
  }

  Expr Binary(int least_precedence) {
    Expr expr = Unary();
    while (PrecedenceOf(Peek()) >= least_precedence) {
      const Token& symbol = Take();
      const Op op = symbol.text == "&&" ? Op::kAnd : symbol.text == "||" ? Op::kOr : Op::kCall;
      // A chain of alternatives is one node, so that its length does not count as depth.
      if (op == Op::kCall || op != expr.op) Wrap(expr, op, symbol.at, Cat("_", symbol.text, "_"));
      Adopt(expr, Binary(PrecedenceOf(symbol) + 1));
    }
    return expr;
  }

  bool SeesNegativeNumber() const {
    return Sees("-") && (Peek(1).literal.is(Kind::kInt) || Peek(1).literal.is(Kind::kDouble));
  }

  Expr Unary() {
    const size_t first = next_;
    while (Sees("!") || (Sees("-") && !SeesNegativeNumber())) ++next_;
    size_t last = next_;
    Expr expr = Primary();
    while (Sees(".") || Sees("[")) Suffix(expr);
    while (last-- > first && status_.ok()) Wrap(expr, Op::kCall, tokens_[last].at, Cat(tokens_[last].text, "_"));
    return expr;
  }

  void Suffix(Expr& expr) {
    const Token& opening = Take();
    const bool optional = Skip("?");
    if (opening.text == "[") {
      Wrap(expr, Op::kIndex, opening.at);
      Adopt(expr, Expression());
      Expect("]");
    } else if (Peek().sort != Token::Sort::kName) {
      FailExpecting("a name");
    } else if (const Token& name = Take(); !optional && Skip("(")) {
      Wrap(expr, Op::kMethod, name.at, name.text);
      Arguments(expr);
    } else {
      Wrap(expr, Op::kSelect, name.at, name.text);
      Adopt(expr, {Op::kLiteral, name.at, {}, Value::String(name.text)});
    }
    expr.optional_access = optional;
  }

  void Arguments(Expr& call) {
    if (Skip(")")) return;
    do {
      Adopt(call, Expression());
    } while (Skip(","));
    Expect(")");
  }

  Expr Primary() {
    if (Sees("[") || Sees("{")) return Aggregate();
    if (Peek().sort == Token::Sort::kLiteral || SeesNegativeNumber()) return Constant();
    if (!Skip("(")) return NameOrCall();
    Expr inner = Expression();
    Expect(")");
    return inner;
  }

  Expr Constant() {
    Expr expr{Op::kLiteral, Peek().at};
    const bool negative = Skip("-");
    expr.literal = Take().literal;
    if (expr.literal.is(Kind::kInt)) {
      const uint64_t magnitude = expr.literal.natural();
      if (magnitude > uint64_t{INT64_MAX} + negative) Fail(expr.at, "the number is out of range");
      if (negative) expr.literal = Value::Int(static_cast<int64_t>(0 - magnitude));
    } else if (negative) {
      expr.literal = Value::Double(-expr.literal.real());
    }
    return expr;
  }

  Expr NameOrCall() {
    // A leading dot names the root scope, which is the only one.
    if (Peek(1).sort == Token::Sort::kName) Skip(".");
    if (Peek().sort != Token::Sort::kName) FailExpecting("a value");
    const Token& name = Take();
    if (schema::IsOneOf(name.text, kReservedWords)) Fail(name.at, Cat("'", name.text, "' is a reserved word"));
    Expr expr{Skip("(") ? Op::kCall : Op::kName, name.at, std::string(name.text)};
    if (expr.op == Op::kCall) Arguments(expr);
    return expr;
  }

  Expr Aggregate() {
    const bool map = Sees("{");
    const std::string_view closing = map ? "}" : "]";
    Expr expr{map ? Op::kMap : Op::kList, Take().at};
    while (!Sees(closing)) {
      const bool optional = Skip("?");
      if (map) {
        Adopt(expr, Expression());
        Expect(":");
      }
      Adopt(expr, Expression());
      if (status_.ok()) expr.operands.back().optional_element = optional;
      if (!Skip(",")) break;
    }
    Expect(closing);
    return expr;
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Expr> Parse(std::string_view source) {
  if (source.size() > kMaxExpressionBytes) {
    return ErrorAt(source, kMaxExpressionBytes,
                   Cat("the expression has ", source.size(), " bytes, and may have at most ", kMaxExpressionBytes));
  }
  if (!IsValidUtf8(source)) return ErrorAt(source, 0, "the expression is not valid UTF-8");
  BERTH_ASSIGN_OR_RETURN(std::vector<Token> tokens, Tokenize(source));
  return Parser(source, std::move(tokens)).Whole();
}

}  // namespace berth::cel
