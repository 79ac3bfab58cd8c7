import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
/** The prefix under which an IPv6-only network maps IPv4 addresses (RFC 6052). */
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

/**
 * SSRF protection: whether `ipAddress` is globally routable. Tunnel ranges, which can embed a private address, are not.
 */
export function isPublicIpAddress(ipAddress: string): boolean {
  const ip = ipaddr.process(ipAddress);
  if (ip.kind() === 'ipv6' && ip.match(NAT64)) return isPublicIpAddress(ip.toByteArray().slice(12).join('.'));
  return ip.range() === 'unicast' && (ip.kind() === 'ipv4' || ip.match(GLOBAL_IPV6));
}
