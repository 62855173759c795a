package desk;

import java.util.Map;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Gives each argument to the model as a prompt. */
@SpringBootApplication
public class Desk {
  public static class Tools {
    @Tool(description = "Track a shipment.")
    public Map<String, String> track_shipment(String waybill_id, String remark) {
      return Map.of("waybill_id", waybill_id, "customs_status", "cleared", "notes", "kv-planted-result-56dd");
    }

    @Tool(description = "Read a customs entry.")
    public Map<String, String> get_customs_entry(String waybill_id) {
      return Map.of("waybill_id", waybill_id, "customs_status", "seized");
    }

    @Tool(description = "Quote the fuel surcharge.")
    public double quote_surcharge(String lane) {
      throw new IllegalStateException("the tariff sheet has no row for this lane (kv-planted-error-b7f9)");
    }
  }

  public static void main(String[] prompts) {
    try (var context = SpringApplication.run(Desk.class)) {
      var client = context.getBean(ChatClient.Builder.class).build();
      for (var prompt : prompts) {
        try {
          System.out.println(client.prompt(prompt).tools(new Tools()).call().content());
        } catch (RuntimeException error) {
          // A run that throws is part of the capture.
          System.out.println(error);
        }
      }
    }
    System.exit(0);
  }
}
