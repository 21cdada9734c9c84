// QuickJS has no Intl. Scripts check a sort order with `localeCompare`, and build dates and amounts
// with the `toLocale…` methods, so these answer as Node does for English.
(function () {
  const order = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
  const MARKS = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

  // Marks sort before digits, and digits before letters.
  function letters(text, numeric) {
    const plain = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");
    const padded = numeric ? plain.replace(/\d+/g, (digits) => digits.padStart(32, "0")) : plain;
    return padded.replace(/[^\p{L}\p{N}]/gu, (mark) => (MARKS.includes(mark) ? String.fromCharCode(MARKS.indexOf(mark)) : mark));
  }

  function localeCompare(other, _, { numeric, sensitivity = "variant" } = {}) {
    const by = (key) => order(key(String(this)), key(String(other)));
    const accents = (text) => text.toLowerCase().normalize("NFD").replace(/\P{M}/gu, " ").trimEnd();
    const cases = (text) => text.replace(/\P{Lu}/gu, " ").replace(/\p{Lu}/gu, "U").trimEnd();
    return (
      by((text) => letters(text, numeric)) ||
      (["accent", "variant"].includes(sensitivity) ? by(accents) : 0) ||
      (["case", "variant"].includes(sensitivity) ? by(cases) : 0)
    );
  }

  const isEnglish = (locale) => locale === undefined || /^en(-US|-GB)?$/i.test(locale);

  function numberToLocaleString(locale, options = {}) {
    const { minimumFractionDigits: least = 0, maximumFractionDigits: most = Math.max(least, 3), ...others } = options;
    if (!isEnglish(locale) || Object.keys(others).length > 0 || !Number.isFinite(+this)) return String(this);
    const [whole, fraction = ""] = this.toFixed(most).split(".");
    const shown = fraction.replace(/0+$/, "").padEnd(least, "0");
    return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (shown && `.${shown}`);
  }

  function toLocaleDateString(locale) {
    if (Number.isNaN(+this)) return "Invalid Date";
    const [year, month, day] = [this.getFullYear(), this.getMonth() + 1, this.getDate()];
    const two = (number) => String(number).padStart(2, "0");
    if (/^(en-CA|fr-CA|sv)\b/i.test(locale)) return `${year}-${two(month)}-${two(day)}`;
    if (/^(en-GB|en-AU|fr|pt|it)\b/i.test(locale)) return `${two(day)}/${two(month)}/${year}`;
    return /^de\b/i.test(locale) ? `${day}.${month}.${year}` : `${month}/${day}/${year}`;
  }

  return { localeCompare, numberToLocaleString, toLocaleDateString };
});
