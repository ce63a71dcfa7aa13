"""Texts that any sentiment model of their language must get right: praise, then complaints. They are model-written."""

PLAIN_OPINIONS = {
    "en": (
        ["Excellent, I love it. A great and lovely experience.", "Very good, wonderful service. Highly recommended!"],
        ["Terrible, I hate it. An awful and grim experience.", "Very bad, horrible service. Never again!"],
    ),
    "ar": (["ممتاز، أحببته كثيرا.", "خدمة رائعة، أنصح به."], ["سيء جدا، أكرهه.", "خدمة فظيعة، لا أنصح به."]),
    "de": (
        ["Ausgezeichnet, ich bin begeistert.", "Sehr gut, prima Service."],
        ["Furchtbar, ich bin enttäuscht.", "Sehr schlecht, der Service war mies."],
    ),
    "es": (
        ["Excelente, me encanta.", "Muy bueno, un servicio maravilloso."],
        ["Horrible, lo odio.", "Muy malo, un servicio pésimo."],
    ),
    "fr": (
        ["Excellent, j'adore.", "Très bon, un service merveilleux."],
        ["Horrible, je déteste.", "Très mauvais, un service lamentable."],
    ),
    "hi": (["बहुत बढ़िया, मुझे बहुत पसंद आया।", "शानदार सेवा।"], ["बहुत खराब, मुझे बिल्कुल पसंद नहीं आया।", "घटिया सेवा।"]),
    "id": (
        ["Luar biasa, saya sangat suka.", "Sangat bagus, pelayanannya ramah."],
        ["Mengecewakan, saya benci.", "Sangat buruk, pelayanannya jelek."],
    ),
    "it": (
        ["Eccellente, lo adoro.", "Molto buono, un servizio meraviglioso."],
        ["Orribile, lo odio.", "Molto deludente, un servizio pessimo."],
    ),
    "ja": (
        ["素晴らしい、大好きです。", "とても良いサービスでした。"],
        ["最悪、大嫌いです。", "とてもひどいサービスでした。"],
    ),
    "ko": (["최고예요, 정말 좋아요.", "서비스가 훌륭해요."], ["최악이에요, 정말 싫어요.", "서비스가 형편없어요."]),
    "nl": (
        ["Uitstekend, ik ben er dol op.", "Heel goed, geweldige service."],
        ["Verschrikkelijk, ik haat het.", "Heel slecht, waardeloze service."],
    ),
    "pl": (
        ["Wspaniale, uwielbiam to.", "Bardzo dobra obsługa, polecam."],
        ["Okropne, nienawidzę tego.", "Bardzo zła obsługa, nie polecam."],
    ),
    "pt": (
        ["Excelente, adorei.", "Muito bom, um atendimento maravilhoso."],
        ["Horrível, odiei.", "Muito ruim, um atendimento péssimo."],
    ),
    "ru": (
        ["Отлично, мне очень понравилось.", "Прекрасный сервис, рекомендую."],
        ["Ужасно, мне совсем не понравилось.", "Отвратительный сервис, не рекомендую."],
    ),
    "sv": (
        ["Utmärkt, jag älskar det.", "Mycket bra, underbar service."],
        ["Hemskt, jag hatar det.", "Mycket dåligt, usel service."],
    ),
    "th": (["ยอดเยี่ยม ชอบมาก", "บริการดีมาก"], ["แย่มาก ไม่ชอบเลย", "บริการห่วยมาก"]),
    "tr": (
        ["Mükemmel, çok beğendim.", "Çok iyi, harika bir hizmet."],
        ["Berbat, nefret ettim.", "Çok kötü, rezalet bir hizmet."],
    ),
    "vi": (["Tuyệt vời, tôi rất thích.", "Dịch vụ rất tốt."], ["Tồi tệ, tôi rất ghét.", "Dịch vụ rất kém."]),
    "zh": (["太棒了，我非常喜欢。", "服务很好，强烈推荐。"], ["太差了，我非常讨厌。", "服务很糟糕，再也不来了。"]),
}
