// Probabilities for people, by the same rules as bayesnet/display.py.

const BELOW_ONE = 1 - Number.EPSILON / 2;

// A tie goes to the even digit. Only the first 12 digits count, so that rounding errors do not tip one.
const roundings = new Map();
function rounded(number, option, digits) {
  const key = option + digits;
  if (!roundings.has(key)) {
    roundings.set(key, new Intl.NumberFormat("en-US", { [option]: digits, roundingMode: "halfEven" }));
  }
  return roundings.get(key).format(number.toPrecision(12));
}

function significant(number, digits) {
  return Number(rounded(number, "maximumSignificantDigits", digits).replaceAll(",", ""));
}

function percent(p) {
  if (p <= 0 || p >= 1) return p ? "100%" : "0%";
  if (p < 1e-300) return "<1e-300";
  if (p < 1e-9) return significant(p, 2).toExponential(1).replace(/e-9$/, "e-09");
  if (p < 0.00099995) return `1 in ${rounded(1 / p, "maximumSignificantDigits", 3)}`;
  if (p > 1 - 1e-8) return ">99.999999%";
  const decimals = p < 0.1 ? 2 : Math.max(1, Math.ceil(-Math.log10(100 * (1 - p)) - 1e-6));
  return `${rounded(100 * p, "maximumFractionDigits", decimals)}%`;
}

function fromLog(log) {
  if (log > -600) return percent(Math.min(Math.exp(log), BELOW_ONE));
  const exponent = Math.floor(log / Math.LN10);
  const [digits, carry] = significant(10 ** (log / Math.LN10 - exponent), 2).toExponential(1).split("e");
  return `${digits}e${exponent + Number(carry)}`;
}
