import { BlockList, isIPv6 } from "node:net";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Of an IP address, with or without a URL's brackets. A name is none, whatever it begins with. */
export function isLoopback(written: string): boolean {
  const address = written.replace(/^\[|\]$/g, "");
  return LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}
