import type { HonoRequest } from "hono";
import { storedNameOf, type TopicConfig } from "../config/config.ts";
import { check } from "./input.ts";
import { groupName, messageId } from "./requests/fields.ts";

export function idOf(request: HonoRequest): string {
  return check(messageId, request.param("id"), "id");
}

export function groupOf(request: HonoRequest): string {
  return check(groupName, request.param("group"), "group");
}

/** The stored name. Whether the topic has such a subscription is still to be checked. */
export function subscriptionNameOf(topic: TopicConfig, request: HonoRequest): string {
  return storedNameOf(topic, request.param("subscription") ?? request.param("name") ?? "");
}
