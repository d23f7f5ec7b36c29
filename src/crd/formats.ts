import { fullFormats } from 'ajv-formats/dist/formats.js';

const { validate: isDate } = fullFormats.date as { validate: (text: string) => boolean };
const IPV6 = fullFormats.ipv6 as RegExp;
const TIME = /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/;
const UUID = /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i;

function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t');
  return isDate(date) && TIME.test(time);
}

function isIp(text: string): boolean {
  if (text.includes(':')) return IPV6.test(text.replace(/(?<![\da-f])0+(?=[\da-f])/gi, ''));
  return /^\d+(\.\d+){3}$/.test(text) && text.split('.').every((part) => Number(part) < 256);
}

function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  return isIp(address) && Number(bits) <= (address.includes(':') ? 128 : 32);
}

/**
 * The API server's string formats are looser than JSON Schema's: `/path` is a URI, `1 day` a duration and
 * `Ann <ann@example.com>` an email address. Each test here passes at least what the server's does.
 */
export const FORMATS: Record<string, RegExp | ((text: string) => boolean)> = {
  byte: /^[A-Za-z\d+/\r\n]*[=\r\n]*$/,
  cidr: isCidr,
  date: isDate,
  'date-time': isDateTime,
  datetime: isDateTime,
  duration: /^[+-]?0$|\d\.?\s*[nuµμmshdw]/i,
  email: /.@./s,
  hostname: /^[^\s/:@,]+$/,
  ipv4: (text) => isIp(text) && text.includes('.'),
  ipv6: (text) => isIp(text) && text.includes(':'),
  mac: /^[\da-f]{2,}([:.-][\da-f]{2,4})*$/i,
  uri: /^(\/|\*$|[a-z][a-z\d+.-]*:)/i,
  uuid: UUID,
  uuid3: UUID,
  uuid4: UUID,
  uuid5: UUID,
};
