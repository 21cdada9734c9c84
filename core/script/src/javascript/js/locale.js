// QuickJS has no Intl. Scripts check a sort order with `localeCompare`, and build dates and amounts
// with the `toLocale…` methods, so these answer as Node does. Words are always English.
(function (host) {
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

  // The date, what joins it to the time, the hour (with its marks for morning and afternoon, if it
  // counts to 12), and the marks for thousands and decimals.
  const STYLES = {
    __proto__: null,
    en: ["M/d/y", ", ", "h AM PM", ",."],
    "en-gb": ["dd/MM/y", ", ", "HH", ",."],
    "en-au": ["dd/MM/y", ", ", "h am pm", ",."],
    "en-in": ["d/M/y", ", ", "h am pm", ",."],
    "en-ca": ["y-MM-dd", ", ", "h a.m. p.m.", ",."],
    "fr-ca": ["y-MM-dd", " ", "HH", "\u00a0,"],
    "pt-pt": ["dd/MM/y", ", ", "HH", "\u00a0,"],
    de: ["d.M.y", ", ", "HH", ".,"],
    es: ["d/M/y", ", ", "H", ".,"],
    fr: ["dd/MM/y", " ", "HH", "\u202f,"],
    it: ["dd/MM/y", ", ", "HH", ".,"],
    ja: ["y/M/d", " ", "H", ",."],
    nl: ["d-M-y", ", ", "HH", ".,"],
    pl: ["d.MM.y", ", ", "HH", "\u00a0,"],
    pt: ["dd/MM/y", ", ", "HH", ".,"],
    ru: ["dd.MM.y", ", ", "HH", "\u00a0,"],
    sv: ["y-MM-dd", " ", "HH", "\u00a0,"],
    tr: ["dd.MM.y", " ", "HH", ".,"],
    uk: ["dd.MM.y", ", ", "HH", "\u00a0,"],
    zh: ["y/M/d", " ", "HH", ",."],
  };
  const MONTHS = "January February March April May June July August September October November December".split(" ");
  const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
  const CURRENCIES = { __proto__: null, USD: "$", EUR: "€", GBP: "£", INR: "₹" };

  function styleOf(locale) {
    const tag = String([locale].flat()[0] ?? "en").toLowerCase();
    const [date, joint, clock, marks] = STYLES[tag] ?? STYLES[tag.split("-")[0]] ?? STYLES.en;
    const [hour, ...halves] = clock.split(" ");
    return { date, joint, hour, halves, marks };
  }

  function numberToLocaleString(locale, { style, currency, useGrouping = true, ...digits } = {}) {
    if (!Number.isFinite(+this)) return String(this);
    const [thousands, point] = styleOf(locale).marks;
    const [usualLeast, usualMost] = { currency: [2, 2], percent: [0, 0] }[style] ?? [0, 3];
    const least = digits.minimumFractionDigits ?? Math.min(usualLeast, digits.maximumFractionDigits ?? usualLeast);
    const most = digits.maximumFractionDigits ?? Math.max(least, usualMost);
    const [whole, fraction = ""] = Math.abs(style === "percent" ? this * 100 : this).toFixed(most).split(".");
    const padded = whole.padStart(digits.minimumIntegerDigits ?? 1, "0");
    const shown = fraction.replace(/0+$/, "").padEnd(least, "0");
    const amount = (useGrouping ? padded.replace(/\B(?=(\d{3})+$)/g, thousands) : padded) + (shown && point + shown);
    const sign = this < 0 ? "-" : "";
    if (style !== "currency") return sign + amount + (style === "percent" ? "%" : "");
    if (point === ",") return `${sign}${amount}\u00a0${CURRENCIES[currency] ?? currency}`;
    return sign + (CURRENCIES[currency] ?? `${currency}\u00a0`) + amount;
  }

  const two = (number) => String(number % 100).padStart(2, "0");
  const inWords = (name, width) => name.slice(0, { short: 3, narrow: 1 }[width]);

  // `moment` has the wall clock's time as its UTC.
  function writeDate(moment, style, { weekday, year, month, day }) {
    const values = { y: moment.getUTCFullYear(), M: moment.getUTCMonth() + 1, d: moment.getUTCDate() };
    const widths = { y: year, M: month, d: day };
    const field = (letters) => (letters.length === 2 || widths[letters[0]] === "2-digit" ? two : String)(values[letters[0]]);
    let date = style.date.match(/\w+/g).filter((letters) => widths[letters[0]]).map(field).join(style.date.match(/\W/)[0]);
    if (["long", "short", "narrow"].includes(month)) {
      const [name, dayText, yearText] = [inWords(MONTHS[values.M - 1], month), day && field("d"), year && field("y")];
      const words = style.date[0] === "d" ? [dayText, name, yearText] : [name, day && year ? `${dayText},` : dayText, yearText];
      date = words.filter(Boolean).join(" ");
    }
    return [weekday && inWords(WEEKDAYS[moment.getUTCDay()], weekday), date].filter(Boolean).join(", ");
  }

  function writeTime(moment, style, { hour, minute, second, hourCycle, hour12 = hourCycle && hourCycle < "h2" }) {
    const hours = moment.getUTCHours();
    const countsTo12 = hour12 ?? style.halves.length > 0;
    // Where the day is usually counted to 12, Node calls its first hour 24.
    const midnight = hour12 === false && !hourCycle && style.halves.length > 0 ? 24 : 0;
    const shown = countsTo12 ? hours % 12 || 12 : hours || midnight;
    const isPadded = hour === "2-digit" || (!countsTo12 && style.hour !== "H");
    const parts = [hour && (isPadded ? two : String)(shown), minute && two(moment.getUTCMinutes()), second && two(moment.getUTCSeconds())];
    const half = (style.halves.length > 0 ? style.halves : ["am", "pm"])[hours < 12 ? 0 : 1];
    return parts.filter(Boolean).join(":") + (hour && countsTo12 ? ` ${half}` : "");
  }

  const DATE = { year: "numeric", month: "numeric", day: "numeric" };
  const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

  // `usual` are the groups of fields that are written when the options name none of them.
  function dateWriter(...usual) {
    return function (locale, options = {}) {
      if (Number.isNaN(+this)) return "Invalid Date";
      const names = (group) => [...Object.keys(group), group === DATE && "weekday"].some((name) => options[name]);
      const fields = usual.some(names) ? options : Object.assign({}, options, ...usual);
      const offset = options.timeZone ? host.zoneOffset(String(options.timeZone), +this) : -60 * this.getTimezoneOffset();
      const [moment, style] = [new Date(+this + 1000 * offset), styleOf(locale)];
      const parts = [writeDate(moment, style, fields), writeTime(moment, style, fields)];
      return parts.filter(Boolean).join(fields.month === "long" ? " at " : style.joint);
    };
  }

  return {
    localeCompare,
    numberToLocaleString,
    toLocaleString: dateWriter(DATE, TIME),
    toLocaleDateString: dateWriter(DATE),
    toLocaleTimeString: dateWriter(TIME),
  };
});
