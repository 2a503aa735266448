#include "engine/cel/lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <charconv>
#include <cmath>

#include "engine/cel/syntax.h"
#include "engine/cel/unicode.h"
#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::cel {
namespace {

void AppendUtf8(uint32_t code, std::string& out) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint8_t kLeadingBits[] = {0, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(kLeadingBits[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

template <typename Number>
bool ReadDigits(std::string_view digits, int base, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return error == std::errc() && end == digits.data() + digits.size();
}

bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsNameCharacter(unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  absl::StatusOr<Token> Next() {
    SkipSpaceAndComments();
    start_ = at_;
    if (at_ == source_.size()) return Finish(Token::Sort::kEnd);
    if (absl::ascii_isdigit(Peek()) || (Peek() == '.' && absl::ascii_isdigit(Peek(1)))) return Number();
    if (IsQuote(Peek())) return Quoted(false, false);
    return IsNameCharacter(Peek()) ? Word() : Symbol();
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  std::string_view Lexeme() const { return source_.substr(start_, at_ - start_); }
  Token Finish(Token::Sort sort, Value literal = {}) const { return {sort, start_, Lexeme(), std::move(literal)}; }
  Token Literal(Value value) const { return Finish(Token::Sort::kLiteral, std::move(value)); }

  bool Skip(std::string_view text) {
    if (!source_.substr(at_).starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  void SkipWhile(bool (*test)(unsigned char)) {
    while (test(Peek())) ++at_;
  }

  void SkipSpaceAndComments() {
    for (SkipWhile(absl::ascii_isspace); Skip("//"); SkipWhile(absl::ascii_isspace)) {
      at_ = std::min(source_.find('\n', at_), source_.size());
    }
  }

  absl::StatusOr<Token> Word() {
    SkipWhile(IsNameCharacter);
    const std::string_view word = Lexeme();
    if (IsQuote(Peek()) && schema::IsOneOf(word, "r R b B br bR Br BR")) {
      return Quoted(absl::ascii_tolower(word.back()) == 'r', absl::ascii_tolower(word.front()) == 'b');
    }
    if (word == "true" || word == "false") return Literal(Value::Bool(word == "true"));
    if (word == "null") return Literal({});
    return Finish(word == "in" ? Token::Sort::kSymbol : Token::Sort::kName);
  }

  absl::StatusOr<Token> Symbol() {
    if (Skip("&&") || Skip("||") || Skip("==") || Skip("!=") || Skip("<=") || Skip(">=")) {
      return Finish(Token::Sort::kSymbol);
    }
    at_ = NextCharacter(source_, at_);
    if (schema::IsOneOf(Lexeme(), "( ) [ ] { } . , : ? + - * / % ! < >")) return Finish(Token::Sort::kSymbol);
    const std::string hint = schema::IsOneOf(Lexeme(), "= & |") ? Cat("; did you mean ", Lexeme(), Lexeme(), "?") : "";
    return ErrorAt(source_, start_, Cat("syntax error: unexpected ", schema::Quote(Lexeme()), hint));
  }

  absl::StatusOr<Token> Number() {
    const bool hex = absl::ascii_isxdigit(Peek(2)) && Skip("0x");
    SkipWhile(hex ? absl::ascii_isxdigit : absl::ascii_isdigit);
    if (!hex && SkipFractionAndExponent()) {
      double real = 0;
      if (absl::SimpleAtod(ToAbsl(Lexeme()), &real) && std::isfinite(real)) return Literal(Value::Double(real));
    } else if (uint64_t whole = 0; ReadDigits(Lexeme().substr(hex ? 2 : 0), hex ? 16 : 10, whole)) {
      return Literal(Skip("u") || Skip("U") ? Value::Uint(whole) : Value::Int(static_cast<int64_t>(whole)));
    }
    return ErrorAt(source_, start_, "the number is out of range");
  }

  bool SkipFractionAndExponent() {
    const size_t before = at_;
    if (absl::ascii_isdigit(Peek(1)) && Skip(".")) SkipWhile(absl::ascii_isdigit);
    const size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
    if (absl::ascii_tolower(Peek()) == 'e' && absl::ascii_isdigit(Peek(1 + sign))) {
      at_ += 1 + sign;
      SkipWhile(absl::ascii_isdigit);
    }
    return at_ != before;
  }

  absl::StatusOr<Token> Quoted(bool raw, bool bytes) {
    const bool triple = Peek(1) == Peek() && Peek(2) == Peek();
    const std::string_view quote = source_.substr(at_, triple ? 3 : 1);
    at_ += quote.size();
    std::string text;
    while (!Skip(quote)) {
      if (at_ == source_.size() || (!triple && (Peek() == '\n' || Peek() == '\r'))) {
        return ErrorAt(source_, start_, "syntax error: the string has no closing quote");
      }
      if (Skip("\r\n") || Skip("\r")) {
        text += '\n';
      } else if (raw || !Skip("\\")) {
        text += source_[at_++];
      } else if (!Unescape(bytes, text)) {
        return ErrorAt(source_, at_ - 1, R"(syntax error: invalid escape; write \\ for a backslash, or use r"...")");
      }
    }
    return Literal(bytes ? Value::Bytes(text) : Value::String(text));
  }

  // Reads what follows a backslash.
  bool Unescape(bool bytes, std::string& out) {
    const char letter = Peek();
    if (const size_t simple = std::string_view("abfnrtv\\?\"'`").find(letter); simple != std::string_view::npos) {
      out += "\a\b\f\n\r\t\v\\?\"'`"[simple];
      ++at_;
      return true;
    }
    const bool octal = letter >= '0' && letter <= '3';
    const bool unicode = !bytes && (letter == 'u' || letter == 'U');
    if (!octal && !unicode && letter != 'x' && letter != 'X') return false;
    const size_t first = octal ? at_ : at_ + 1;
    const size_t length = octal ? 3 : !unicode ? 2 : letter == 'u' ? 4 : 8;
    uint32_t code = 0;
    if (first + length > source_.size() || !ReadDigits(source_.substr(first, length), octal ? 8 : 16, code))
      return false;
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return false;
    if (bytes) {
      out += static_cast<char>(code);
    } else {
      AppendUtf8(code, out);
    }
    at_ = first + length;
    return true;
  }

  std::string_view source_;
  uint32_t start_ = 0;
  size_t at_ = 0;
};

}  // namespace

absl::Status ErrorAt(std::string_view source, size_t offset, std::string_view message) {
  const std::string_view before = source.substr(0, offset);
  const int64_t line = 1 + std::count(before.begin(), before.end(), '\n');
  const int64_t column = 1 + CountCharacters(line == 1 ? before : before.substr(before.rfind('\n') + 1));
  return absl::InvalidArgumentError(Cat(line, ":", column, ": ", message));
}

absl::StatusOr<std::vector<Token>> Tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  while (tokens.empty() || tokens.back().sort != Token::Sort::kEnd) {
    BERTH_ASSIGN_OR_RETURN(Token token, lexer.Next());
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace berth::cel
