import type { Allowlist } from "./key-table.ts";

/**
 * The keys that the dashboards of Claude Code, Codex, Gemini CLI, Copilot and opencode are built on. Most have no prefix, and
 * any program may put content under a key as plain as `type` or `source`, so those keep known words only. Commands, paths,
 * prompts, repositories, branches and addresses are left out on purpose.
 */
export const CODING_AGENT_KEYS: Allowlist = {
  "": {
    known: `type source status decision action operation outcome trigger mode phase stage scope
      strategy correction speed effort rating role severity metric component env finish_reason finish_reasons stop_reason
      terminate_reason event_type decision_type`,
    name: `query_source query_source_safe decision_source tool_source tool_type tool_origin tool_namespace start_type
      permission_mode approval_mode approvalMode approval_policy sandbox_policy from_mode to_mode auth_type auth_mode
      auth_method mcp_server_scope server_scope setting_scope transport_type connection_type bash_command_class
      cache_outcome command_name command_source enabled_via invocation_trigger mention_type hook_event hook_name hook_type
      hook_source precompute_reuse survey_type skip_reason originator provider_name reasoning_effort reasoning_summary
      output_format memory_type os_arch os_platform extension_name edit_surface edit_source reply_type partner_agent
      participant skill_name`,
    names: "mcp_servers mcp_tools extensions core_tools_enabled",
    label: "tool_name tool_name_safe function_name mcp_tool_name",
    agent: "agent_name agent_type subagent_type",
    server: "mcp_server mcp_server_name server_name",
    slug: "model model_name canonical_model final_model decision_model embedding_model",
    language: "language language_id programming_language",
    version: "extension_version extension_previous_version",
    media_type: "mimetype",
    url: "endpoint mcp_server_origin",
    id: `tool_use_id call_id prompt_id request_id client_request_id agent_id parent_agent_id conversation_id thread_id turn_id
      appearance_id plugin_id_hash extension_id`,
    code: "error_type error_class error_name error_code error_category final_error_type status_code",
    boolean: `success failed accepted interactive is_plugin is_async is_built_in is_notebook is_docker has_hooks has_mcp
      has_category has_explanation has_remaining_edits host_owned_mcp safe_mode managed_only body_truncated output_truncated
      model_swapped server_fallback_hop enabled_via_override used_default did_branch_change debug_mode sandbox_enabled
      api_key_enabled vertex_ai_enabled log_user_prompts_enabled file_filtering_respect_git_ignore worktree_active`,
    number: `cost_usd cost_usd_micros operation.cost
      input_tokens output_tokens total_tokens result_tokens cache_read_tokens cache_creation_tokens cache_creation_1h_tokens
      cache_creation_5m_tokens pre_tokens post_tokens tokens_before tokens_after context_window context_window_size
      input_token_count output_token_count total_token_count cached_token_count cached_content_token_count
      cache_write_token_count reasoning_token_count thoughts_token_count tool_token_count
      duration_ms total_duration_ms total_retry_duration_ms retry_delay_ms time_delay_ms ttft_ms first_content_ms
      routing_latency_ms attempt attempt_number total_attempts
      prompt_length user_prompt_length response_length body_length content_length original_content_length
      truncated_content_length arguments_length output_length tool_input_size_bytes tool_result_size_bytes
      lines line_count lines_added lines_removed edit_count edit_line_count survival_rate_four_gram survival_rate_no_revert
      turn_count turnCount tool_call_count total_tool_uses tool_result_seq mcp_servers_count mcp_tools_count extension_count
      extensions_count skill_path_count command_path_count agent_path_count
      num_hooks num_success num_blocking num_non_blocking_error num_cancelled
      period_days transcripts_deleted transcripts_exempted_desktop session_files_deleted artifacts_deleted
      files_retained_fresh files_past_cutoff error_count threshold baseline baseline_value current_value`,
  },
  "agent.": { name: "source" },
  "app.": { version: "version", name: "entrypoint" },
  "auth.": { boolean: "header_attached retry_after_unauthorized" },
  "event.": { name: "kind" },
  "identity.": { name: "source" },
  "install.": { known: "trigger" },
  "installation.": { hash: "id" },
  "interaction.": { number: "sequence duration_ms" },
  "llm_request.": { known: "context" },
  "marketplace.": { name: "name", boolean: "is_official" },
  "message.": { id: "id uuid" },
  "mcp_server.": { server: "name" },
  "mcp_tool.": { label: "name" },
  "organization.": { id: "id" },
  "plugin.": { name: "name scope", version: "version" },
  "prompt.": { id: "id" },
  "response.": { boolean: "has_tool_call" },
  "routing.": { slug: "decision_model", name: "decision_source approval_mode", boolean: "failed" },
  "skill.": { name: "name source kind" },
  "slash_command.": { slug: "model.model_name" },
  "span.": { word: "type" },
  "startup.": { name: "phase status" },
  "terminal.": { name: "type" },
  "tool.": { id: "call_id" },
  "turn.": { number: "index" },
  "user.": { hash: "account_id account_uuid" },
  "workflow.": { id: "run_id", agent: "name" },
  "anthropic.": { server: "mcp.server.name", word: "provider" },
  "copilot_chat.": {
    name: "debug_name hook_type hook_result_kind edit.source edit.outcome",
    language: "language_id",
    id: "session_id chat_session_id",
    boolean: "has_remaining_edits",
    number: "turn_count request.max_prompt_tokens time_to_first_token time_delay_ms",
  },
  "github.copilot.": {
    name: `agent.type request.type initiator performed_by shutdown_type hook.type hook.decision skill.name skill.plugin_name
      tool.parameters.edit_type tool.parameters.skill_name`,
    known: "abort_reason",
    label: "tool.parameters.mcp_tool_name",
    server: "tool.parameters.mcp_server_name",
    version: "skill.plugin_version",
    id: "turn_id interaction_id hook.invocation_id error_provider_call_id tool.parameters.mcp_server_name_hash",
    code: "error_type error_status_code",
    boolean: "success",
    number: `cost nano_aiu turn_count server_duration hook.duration token_limit pre_tokens post_tokens pre_messages
      post_messages tokens_removed messages_removed total_premium_requests lines_added lines_removed files_modified_count`,
  },
};
