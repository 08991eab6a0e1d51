// Functions of two numbers.

#include "activations.cl"

// As BinaryKind.
enum {
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  MINIMUM,
  MAXIMUM,
  SQUARED_DIFFERENCE,
  PRELU,
  POWER,
  REMAINDER,
  FMOD,
  EQUAL,
  NOT_EQUAL,
  LESS,
  LESS_EQUAL,
  GREATER,
  GREATER_EQUAL,
  BITWISE_AND,
  BITWISE_OR,
  BITWISE_XOR,
  SHIFT_LEFT,
  SHIFT_RIGHT
};

INLINE bool compare(number a, number b, int kind) {
  return kind == EQUAL        ? a == b
         : kind == NOT_EQUAL  ? a != b
         : kind == LESS       ? a < b
         : kind == LESS_EQUAL ? a <= b
         : kind == GREATER    ? a > b
                              : a >= b;
}

INLINE number with_sign_of(number rest, number divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

#ifdef INTEGERS

INLINE ulong integer_power(ulong base, ulong exponent) {
  ulong result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) result *= exponent % 2 == 1 ? base : 1;
  return result;
}

OUTLINE number combine(number a, number b, int kind, int type) {
  const ulong x = a;
  const ulong y = b;
  // Without its top bit flipped, a large u64 would compare as negative.
  const long flip = type == U64 ? LONG_MIN : 0;
  const bool shifts_out = y >= 8 * size_of(type);
  switch (kind) {
    case ADD: return x + y;
    case SUBTRACT: return x - y;
    case MULTIPLY: return x * y;
    case DIVIDE: return b == 0 ? 0 : type == U64 ? x / y : b == -1 ? -x : a / b;
    case MINIMUM: return min(a ^ flip, b ^ flip) ^ flip;
    case MAXIMUM: return max(a ^ flip, b ^ flip) ^ flip;
    case SQUARED_DIFFERENCE: return (x - y) * (x - y);
    case PRELU: return a < 0 && type != U64 ? x * y : x;
    case POWER: return b < 0 && type != U64 && abs(a) != 1 ? 0 : integer_power(x, y);
    case REMAINDER:
    case FMOD:
      return b == 0         ? 0
             : type == U64  ? x % y
             : b == -1      ? 0
             : kind == FMOD ? a % b
                            : with_sign_of(a % b, b);
    case BITWISE_AND: return x & y;
    case BITWISE_OR: return x | y;
    case BITWISE_XOR: return x ^ y;
    case SHIFT_LEFT: return shifts_out ? 0 : x << y;
    case SHIFT_RIGHT: return is_signed(type) ? a >> (shifts_out ? 63 : y) : shifts_out ? 0 : x >> y;
    default: return compare(a ^ flip, b ^ flip, kind);
  }
}

#else

OUTLINE number combine(number a, number b, int kind, int type) {
  switch (kind) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case MINIMUM: return smaller(a, b);
    case MAXIMUM: return larger(a, b);
    case SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case PRELU: return a < 0 ? a * b : a;
    case POWER: return pow(a, b);
    case REMAINDER: return copysign(with_sign_of(fmod(a, b), b), b);
    case FMOD: return fmod(a, b);
    default: return compare(a, b, kind);
  }
}

#endif

INLINE number4 combine4(number4 a, number4 b, int kind, int type) {
#ifndef INTEGERS
  if (kind <= MULTIPLY) return kind == ADD ? a + b : kind == SUBTRACT ? a - b : a * b;
#endif
  return (number4)(combine(a.x, b.x, kind, type), combine(a.y, b.y, kind, type),
                   combine(a.z, b.z, kind, type), combine(a.w, b.w, kind, type));
}
